// Package console prints for the operator without ever waiting for them: a
// paused terminal or a full pipe must not keep a signal from taking effect.
package console

import (
	"fmt"
	"io"
	"time"
)

const (
	backlog   = 16 // Beyond it, messages are dropped.
	flushWait = 500 * time.Millisecond
)

// Console prints messages in order. Any goroutine may use it.
type Console struct{ tasks chan func(io.Writer) }

// New returns a console that prints to w, for as long as the process lives.
func New(w io.Writer) *Console {
	c := &Console{make(chan func(io.Writer), backlog)}
	go func() {
		for task := range c.tasks {
			task(w)
		}
	}()
	return c
}

// Say queues a message.
func (c *Console) Say(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.queue(func(w io.Writer) { fmt.Fprintln(w, message) })
}

// Flush gives queued messages a moment to appear.
func (c *Console) Flush() {
	done := make(chan struct{})
	c.queue(func(io.Writer) { close(done) })
	select {
	case <-done:
	case <-time.After(flushWait):
	}
}

func (c *Console) queue(task func(io.Writer)) {
	select {
	case c.tasks <- task:
	default:
	}
}
