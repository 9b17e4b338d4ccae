package conn

import (
	"sync"
	"sync/atomic"
)

// A Waker makes the loop call Serve for a connection. Any goroutine may use it,
// at any time: once the connection has ended it does nothing.
type Waker struct {
	conn       *Conn
	generation uint32
}

// Waker returns the connection's Waker.
func (c *Conn) Waker() Waker { return Waker{c, c.generation.Load()} }

// Wake never blocks. Several wakes may lead to one call of Serve.
func (w Waker) Wake() {
	if c := w.conn; c != nil && c.generation.Load() == w.generation && !c.mailed.Swap(true) {
		c.loop.mailbox.post(c)
		c.loop.engine.Wake()
	}
}

// mailbox is how other threads get a loop's attention. A connection is in it at
// most once, which bounds it.
type mailbox struct {
	full      atomic.Bool
	mu        sync.Mutex
	in, spare []*Conn
	errands   []func(*loop) // Each has a goroutine that waits for it.
	closed    bool
}

func (m *mailbox) post(c *Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.in = append(m.in, c)
	m.full.Store(true)
}

func (l *loop) deliverMail() {
	m := &l.mailbox
	if !m.full.Load() {
		return
	}
	m.mu.Lock()
	errands := m.errands
	m.in, m.spare, m.errands = m.spare[:0], m.in, nil
	m.full.Store(false)
	m.mu.Unlock()
	for _, c := range m.spare {
		c.mailed.Store(false)
		c.notify()
	}
	for _, errand := range errands {
		errand(l)
	}
}

// errand runs f on the loop and waits for it. Once the loop has ended it has no
// connection left to act on, and the lock takes the place of its thread.
func (l *loop) errand(f func(*loop)) {
	m := &l.mailbox
	m.mu.Lock()
	if m.closed {
		defer m.mu.Unlock()
		f(l)
		return
	}
	done := make(chan struct{})
	m.errands = append(m.errands, func(l *loop) {
		defer close(done)
		f(l)
	})
	m.full.Store(true)
	m.mu.Unlock()
	l.engine.Wake()
	<-done
}

func (l *loop) closeMail() {
	m := &l.mailbox
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for _, errand := range m.errands {
		errand(l)
	}
}
