package bridge

import (
	"io"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/internal/transfer"
)

// A reception is a handler's call of ReceiveBody. The Call's mu guards it.
type reception struct {
	to        transfer.Destination
	cancelled error // The cause of the end of ReceiveBody's context.

	begun, done bool
	written     int64
	err         error
}

// serveReception begins what ReceiveBody has asked for, and gives the receiver the input that waits in the call.
func (c *Call) serveReception() {
	c.mu.Lock()
	in, input, inputErr := c.reception, c.input, c.inputErr
	if in == nil || in.done {
		c.mu.Unlock()
		return
	}
	cancelled, begins := in.cancelled, !in.begun
	c.mu.Unlock()

	if begins {
		c.receiver = c.job.Transfers.Receive(c.job.Seat, in.to, c.job.Wake, c.endReception)
	}
	// A new receiver has room for a whole window, so nothing stays behind what the protocol feeds it next.
	r, rest := c.receiver, input
	for n := min(len(rest), r.Room()); n > 0; n = min(len(rest), r.Room()) {
		r.Write(rest[:n])
		rest = rest[n:]
	}
	if begins || len(rest) < len(input) {
		c.change(func() { in.begun, c.input = true, rest })
	}
	switch {
	case inputErr != nil && len(rest) == 0:
		r.End(endOfBody(inputErr))
	case cancelled != nil:
		r.End(endOfBody(cancelled))
	}
}

func (c *Call) endReception(written int64, err error) {
	c.change(func() {
		in := c.reception
		in.begun, in.done, in.written, in.err = true, true, written, err
		if c.inputErr != nil {
			return
		}
		c.inputErr = http.ErrBodyReadAfterClose
		if c.job.Body != nil {
			_ = c.job.Body.SetReadDeadline(time.Now()) // This ends the pump's read.
		}
	})
}

// stopReception lets the receiver finish with what has arrived.
func (c *Call) stopReception() {
	if c.receiver == nil {
		return
	}
	c.mu.Lock()
	input := c.input
	c.mu.Unlock()
	c.receiver.Salvage(input)
	c.receiver.End(endOfBody(io.ErrUnexpectedEOF))
}

// Receiver returns what writes the request's body to a file, or nil if the handler has not called ReceiveBody.
func (c *Call) Receiver() *transfer.Receiver { return c.receiver }
