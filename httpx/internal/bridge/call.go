// Package bridge runs an http.Handler off the loop. The socket stays on the loop,
// so limits, timeouts, logs and shutdown are written once. The two sides pass heads as
// values and bodies as bytes through a [Call], which holds a bounded amount each way.
// It knows no version of HTTP's framing.
package bridge

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/transfer"
)

// window is how much of a body waits between the two sides, in each direction.
const window = transfer.SmallBlock

// maxInterim is how many interim responses wait for the loop.
const maxInterim = 16

// A Job is a request, and the handler for it.
type Job struct {
	Request
	Handler http.Handler
	Log     *slog.Logger

	// Wake tells the loop that there is output to take, or room for input.
	Wake func()

	// These are for ReceiveBody. Only the loop uses the first two.
	Transfers   *transfer.Manager
	Seat        *fair.Seat
	IdleTimeout time.Duration
}

// Output is what a handler has produced since the loop last asked, in the order of its fields.
type Output struct {
	Interim []*message.Head // The 1xx responses.
	Head    *message.Head   // It is set once.
	Body    []byte
	End     End
	Outcome any // It is set when End is Resumed.

	// Deadline is the later of the handler's read and write deadlines, or zero.
	Deadline time.Time
}

// End says whether a response is over.
type End uint8

const (
	Unfinished End = iota
	Complete
	Broken  // It cannot be completed, and the client must be able to tell.
	Resumed // The handler has handed the request back to the loop.
)

// Panicked is the Outcome of a handler that panicked before its head was passed to the loop.
type Panicked struct{}

// A Call is one run of a handler. Its exported methods are for the loop, and never block.
type Call struct {
	job    Job
	pool   *Pool
	share  *share
	link   fifo.Link[*Call]
	ctx    context.Context
	cancel context.CancelFunc

	receiver *transfer.Receiver // Only the loop uses it. Once it is set, it takes the place of input.

	mu        sync.Mutex
	changed   sync.Cond
	input     []byte
	inputErr  error // The error that a read returns once input is empty.
	output    Output
	taken     []byte // The Body that the loop last took, whose memory is reused.
	started   bool   // It no longer waits in the pool.
	stopped   bool
	reception *reception

	readDeadline, writeDeadline deadline
}

// ReadsBody reports whether the handler gets the request's body.
func (c *Call) ReadsBody() bool { return c.job.ReadsBody }

// Room returns how much more of the request body Feed will take. A call that waits
// in the pool takes none, so the memory for bodies is bounded by the pool's width.
func (c *Call) Room() int {
	if c.receiver != nil {
		return c.receiver.Room()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.started {
		return 0
	}
	return window - len(c.input)
}

// Feed passes on a copy of part of the request body.
func (c *Call) Feed(data []byte) {
	if c.receiver != nil {
		c.receiver.Write(data)
		return
	}
	c.change(func() { c.input = append(c.input, data...) })
}

// EndInput ends the request body. err is io.EOF if the body was complete.
func (c *Call) EndInput(err error) {
	c.change(func() { c.inputErr = err })
	if c.receiver != nil {
		c.receiver.End(endOfBody(err))
	}
}

// Take returns the handler's output, which is valid until the next Take.
func (c *Call) Take() (output Output) {
	c.serveReception()
	c.change(func() {
		output, c.output = c.output, Output{Body: c.taken[:0]}
		c.taken, output.Deadline = output.Body, c.lastDeadline()
	})
	return output
}

// Stop detaches the loop from the call. The handler's context is cancelled, and its reads and writes
// fail.
func (c *Call) Stop() {
	c.pool.withdraw(c)
	c.stopReception()
	c.change(func() {
		c.stopped = true
		c.cancel()
		c.readDeadline.stop()
		c.writeDeadline.stop()
	})
}

func (c *Call) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.changed.Broadcast()
}

// publish waits until the loop has room, and then lets edit add to the output.
func (c *Call) publish(edit func(*Output)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for (len(c.output.Body) >= window || len(c.output.Interim) >= maxInterim) && c.ctx.Err() == nil && !c.writeDeadline.passed() {
		c.changed.Wait()
	}
	if c.ctx.Err() != nil {
		return net.ErrClosed
	}
	if c.writeDeadline.passed() {
		// The response now lacks a part, so the client must not get any later part.
		c.cancel()
		c.output.End = Broken
		c.job.Wake()
		return os.ErrDeadlineExceeded
	}
	edit(&c.output)
	c.job.Wake()
	return nil
}

func (c *Call) read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.input) == 0 && c.inputErr == nil && c.ctx.Err() == nil && len(p) > 0 && !c.readDeadline.passed() {
		c.changed.Wait()
	}
	switch {
	case c.readDeadline.passed():
		return 0, os.ErrDeadlineExceeded
	case len(c.input) > 0 || len(p) == 0:
	case c.inputErr != nil:
		return 0, c.inputErr
	default:
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(p, c.input)
	c.input = c.input[n:]
	if len(c.input) < window/2 && c.inputErr == nil {
		c.job.Wake()
	}
	return n, nil
}
