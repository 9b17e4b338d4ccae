// Package console prints for the operator without ever waiting for them: a
// paused terminal or a full pipe must not keep a signal from taking effect.
package console

import (
	"fmt"
	"io"
	"time"
)

const (
	backlog   = 16 // Far more than a server says in its life. Beyond it, messages are dropped.
	closeWait = 500 * time.Millisecond
)

// Console prints messages in order. One goroutine may use it.
type Console struct {
	messages chan string
	done     chan struct{}
}

// New returns a console that prints to w.
func New(w io.Writer) *Console {
	c := &Console{make(chan string, backlog), make(chan struct{})}
	go func() {
		defer close(c.done)
		for message := range c.messages {
			fmt.Fprintln(w, message)
		}
	}()
	return c
}

// Say queues a message.
func (c *Console) Say(format string, args ...any) {
	select {
	case c.messages <- fmt.Sprintf(format, args...):
	default:
	}
}

// Close gives queued messages a moment to appear.
func (c *Console) Close() {
	close(c.messages)
	select {
	case <-c.done:
	case <-time.After(closeWait):
	}
}
