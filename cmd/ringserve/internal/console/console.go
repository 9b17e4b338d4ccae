// Package console prints messages for the operator without blocking, so that a paused terminal or a
// full pipe cannot keep a signal from taking effect.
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

// Printf queues a message, and ends it with a newline.
func (c *Console) Printf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.queue(func(w io.Writer) { fmt.Fprintln(w, message) })
}

// Flush waits up to flushWait for the queued messages to be written.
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
