package bridge

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
)

// ErrTooLarge is the error for a body that is longer than its Destination's Limit.
var ErrTooLarge = errors.New("the request's body is too large")

// ErrIncomplete is wrapped by the error for a body that did not arrive whole, because its client left,
// stalled or sent bad framing.
var ErrIncomplete = errors.New("the request's body did not arrive whole")

// A Destination says where a request's body is written.
type Destination struct {
	File   *os.File  // It is open for writing, without O_APPEND. The handler may close it when ReceiveBody has returned.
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
func ReceiveBody(_ context.Context, _ http.ResponseWriter, r *http.Request, d Destination) (written int64, err error) {
	if r.ContentLength > d.Limit {
		return 0, ErrTooLarge
	}
	buffer := make([]byte, window)
	for {
		n, readErr := r.Body.Read(buffer)
		if int64(n) > d.Limit-written {
			return written, ErrTooLarge
		}
		n, err = d.File.WriteAt(buffer[:n], d.Offset+written)
		written += int64(n)
		if d.Hash != nil {
			_, _ = d.Hash.Write(buffer[:n])
		}
		if err == nil && d.Check != nil {
			err = d.Check(written)
		}
		switch {
		case err != nil:
			return written, err
		case errors.Is(readErr, io.EOF):
			return written, nil
		case readErr != nil:
			return written, errors.Join(ErrIncomplete, readErr)
		}
	}
}
