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
}

func (m *mailbox) post(c *Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.in = append(m.in, c)
	m.full.Store(true)
}

func (m *mailbox) deliver() {
	if !m.full.Load() {
		return
	}
	m.mu.Lock()
	m.in, m.spare = m.spare[:0], m.in
	m.full.Store(false)
	m.mu.Unlock()
	for _, c := range m.spare {
		c.mailed.Store(false)
		c.notify()
	}
}
