package conn

import "github.com/ringserve/ringserve/internal/loop"

// A Waker makes the loop call Serve for a connection. Any goroutine may use it,
// at any time: once the connection has ended it does nothing.
type Waker struct{ waker loop.Waker }

// Waker returns the connection's Waker.
func (c *Conn) Waker() Waker { return Waker{c.task.Waker()} }

// Wake never blocks. Several wakes may lead to one call of Serve.
func (w Waker) Wake() { w.waker.Wake() }

// connWakeable is a Conn as the loop.Wakeable of its task.
type connWakeable Conn

func (w *connWakeable) Woken() { (*Conn)(w).notify() }
