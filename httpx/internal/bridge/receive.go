package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/ringserve/ringserve/internal/transfer"
)

// ErrTooLarge is the error for a body that is longer than its Destination's Limit.
var ErrTooLarge = transfer.ErrTooLarge

// ErrIncomplete is wrapped by the error for a body that did not arrive whole, because its client left,
// stalled or sent bad framing, or because the context ended.
var ErrIncomplete = errors.New("the request's body did not arrive whole")

// pumpSize is the most that a handler reads at a time from a Body, for the loop to write.
const pumpSize = 128 << 10

// A Destination says where a request's body is written.
type Destination struct {
	File   *os.File  // It is open for writing, without O_APPEND. Nothing else may use it until ReceiveBody has returned.
	Offset int64     // Where in File the body begins.
	Limit  int64     // The most bytes to take. A longer body gives ErrTooLarge.
	Hash   io.Writer // It gets the written bytes in order, off the loop. It may be nil.

	// Check is called off the loop as the body is written, at least once for every 16 MiB, with the
	// bytes written so far. Its error ends the body, and ReceiveBody returns it. It may be nil.
	Check func(written int64) error
}

// ReceiveBody writes r's body to d, and blocks until no write is in flight. It first sends "100 Continue"
// if the client waits for it. written counts the bytes from d.Offset that are in the file without a gap,
// also after an error. A failed write's error wraps its errno. ReceiveBody does not sync the file.
//
// The loop does the writing, so r.Body must be the one that the handler was given. Any other is an error.
func ReceiveBody(ctx context.Context, r *http.Request, d Destination) (written int64, err error) {
	if r.ContentLength > d.Limit {
		return 0, ErrTooLarge
	}
	if r.Body == http.NoBody {
		return 0, nil
	}
	var call *Call
	switch body := r.Body.(type) {
	case fedBody:
		body.sendContinue()
		call = body.w.call
	case ownBody:
		call = body.call
	default:
		return 0, fmt.Errorf("the request's body was replaced by a %T, so the loop cannot write it", body)
	}
	to := transfer.Destination{FD: int(d.File.Fd()), Offset: d.Offset, Limit: d.Limit, Hash: d.Hash, Check: d.Check}
	if err := to.Inspect(); err != nil {
		return 0, &os.PathError{Op: "write", Path: d.File.Name(), Err: err}
	}
	if in := call.receive(ctx, to); in != nil {
		runtime.KeepAlive(d.File)
		return in.written, in.err
	}
	return 0, endOfBody(io.ErrUnexpectedEOF)
}

// receive asks the loop to write the body, and waits until it has. It returns nil if the call was stopped first.
func (c *Call) receive(ctx context.Context, to transfer.Destination) *reception {
	in := &reception{to: to}
	c.change(func() { c.reception = in })
	c.job.Wake()
	stop := context.AfterFunc(ctx, func() {
		c.change(func() { in.cancelled = context.Cause(ctx) })
		c.job.Wake()
	})
	defer stop()

	var begun bool
	c.await(func() bool {
		begun = in.begun
		return begun || c.stopped
	})
	if !begun {
		return nil
	}
	if c.job.Body != nil {
		c.pump(in)
	}
	c.await(func() bool { return in.done })
	return in
}

func (c *Call) await(holds func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !holds() {
		c.changed.Wait()
	}
}

// pump reads the job's Body, and passes it to the loop as input.
func (c *Call) pump(in *reception) {
	buffer := make([]byte, pumpSize)
	for more := true; more; {
		c.change(func() {
			// A reception that ends sets a deadline in the past, which this must not replace.
			more = !in.done
			if more {
				_ = c.job.Body.SetReadDeadline(time.Now().Add(c.job.IdleTimeout)) // Not every server has deadlines.
			}
		})
		if !more {
			return
		}
		n, err := c.job.Body.Read(buffer)
		c.change(func() { c.input, c.inputErr = buffer[:n], err })
		c.job.Wake()
		c.await(func() bool { return len(c.input) == 0 || in.done })
		more = err == nil
	}
}

// endOfBody returns ReceiveBody's error for the one that ended the input.
func endOfBody(err error) error {
	if err == io.EOF { //nolint:errorlint // It is never wrapped.
		return nil
	}
	return fmt.Errorf("%w: %w", ErrIncomplete, err)
}
