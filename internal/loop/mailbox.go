package loop

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
)

// A Wakeable is called on its loop when something that it may be waiting for has
// happened. It may also be called for no reason.
type Wakeable interface{ Woken() }

// A Task lets other threads wake its owner, in which it is embedded.
type Task struct {
	loop  *Loop
	owner Wakeable

	generation atomic.Uint32
	hasWakers  atomic.Bool // A Waker of this generation has been handed out.
	posted     atomic.Bool
}

// Init is called once, before any other method. An owner that is reused keeps its Task.
func (t *Task) Init(l *Loop, owner Wakeable) { t.loop, t.owner = l, owner }

// Run calls the owner now.
func (t *Task) Run() { t.owner.Woken() }

// Waker returns a Waker that works until the next Invalidate.
func (t *Task) Waker() Waker {
	if !t.hasWakers.Load() {
		t.hasWakers.Store(true)
	}
	return Waker{t, t.generation.Load()}
}

// Invalidate disables the Wakers that have been handed out. A cached response hands out none, and so pays for no atomic write.
func (t *Task) Invalidate() {
	if t.hasWakers.Load() {
		t.hasWakers.Store(false)
		t.generation.Add(1)
	}
}

// A Waker runs a Task in the loop's next turn. Any goroutine may use it at any time.
// The zero value does nothing.
type Waker struct {
	task       *Task
	generation uint32
}

// Wake never blocks. Several wakes may lead to one run.
func (w Waker) Wake() {
	if t := w.task; t != nil && t.generation.Load() == w.generation && !t.posted.Swap(true) {
		t.loop.mailbox.post(t)
		t.loop.interrupt()
	}
}

// A mailbox holds what other threads have asked of a loop. It is bounded, since a task
// is in it at most once, and each call has a goroutine that waits for it.
type mailbox struct {
	hasMail      atomic.Bool
	sleeping     atomic.Bool // The loop is in a wait that may block, or about to be.
	mu           sync.Mutex
	tasks, spare []*Task
	calls        []func()
	closed       bool

	// afterStop makes the calls on a stopped loop run one at a time. It is not mu, since a call may wake a task.
	afterStop sync.Mutex
}

func (m *mailbox) post(t *Task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks = append(m.tasks, t)
	m.hasMail.Store(true)
}

// interrupt ends the loop's wait, after mail has been posted. A loop that is not waiting
// finds the mail by itself, which saves a system call.
func (l *Loop) interrupt() {
	if l.mailbox.sleeping.Load() {
		l.Engine.Wake()
	}
}

// wait sets sleeping before it reads hasMail, and a sender does the opposite. So at least one sees the other.
func (l *Loop) wait(timeout time.Duration) []*aio.Op {
	m := &l.mailbox
	m.sleeping.Store(true)
	defer m.sleeping.Store(false)
	if m.hasMail.Load() {
		timeout = 0
	}
	return l.Engine.Wait(timeout)
}

func (l *Loop) deliverMail() {
	m := &l.mailbox
	if !m.hasMail.Load() {
		return
	}
	m.mu.Lock()
	calls := m.calls
	m.tasks, m.spare, m.calls = m.spare[:0], m.tasks, nil
	m.hasMail.Store(false)
	m.mu.Unlock()
	l.Intake++
	for _, t := range m.spare {
		t.posted.Store(false)
		t.Run()
	}
	for _, call := range calls {
		call()
	}
}

// Call runs f on the loop and waits for it. The loop itself must not use Call. If the
// loop has stopped, f runs on the caller's goroutine, and never beside another call.
func (l *Loop) Call(f func()) {
	m := &l.mailbox
	m.mu.Lock()
	if m.closed {
		m.mu.Unlock()
		m.afterStop.Lock()
		defer m.afterStop.Unlock()
		f()
		return
	}
	done := make(chan struct{})
	m.calls = append(m.calls, func() {
		defer close(done)
		f()
	})
	m.hasMail.Store(true)
	m.mu.Unlock()
	l.interrupt()
	<-done
}

func (l *Loop) closeMailbox() {
	m := &l.mailbox
	m.afterStop.Lock()
	defer m.afterStop.Unlock()
	m.mu.Lock()
	calls := m.calls
	m.closed, m.calls = true, nil
	m.mu.Unlock()
	for _, call := range calls {
		call()
	}
}
