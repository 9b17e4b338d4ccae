package cgi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// maxChunked bounds a body that must be stored to learn its CONTENT_LENGTH.
const maxChunked = 64 << 20

var errUpload = errors.New("the request's body is cut short")

// input returns the program's standard input, and how much will come on it.
func (x *exchange) input() (stdin *os.File, length int64, refusal int) {
	if x.r.ContentLength < 0 {
		return x.spool()
	}
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, 0, x.cannotPass(err)
	}
	_, _ = x.r.Body.Read(nil) // This sends any "100 Continue", which the program's head must not overtake.
	go func() {
		defer feed.Close()
		// A program may stop reading, but must not take part of a body for the whole.
		if _, err := io.Copy(feed, upload{x}); errors.Is(err, errUpload) {
			x.cancel(errUpload)
			<-x.cleared
		}
	}()
	return stdin, x.r.ContentLength, 0
}

// spool stores the body in a file that has no name.
func (x *exchange) spool() (stdin *os.File, length int64, refusal int) {
	file, err := os.CreateTemp(x.temp, "")
	if err != nil {
		return nil, 0, x.cannotPass(err)
	}
	if err = os.Remove(file.Name()); err == nil {
		length, err = x.store(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	switch {
	case x.ctx.Err() != nil:
		refusal = http.StatusRequestTimeout
	case errors.Is(err, errUpload):
		refusal = http.StatusBadRequest
	case err != nil:
		refusal = x.cannotPass(err)
	case length > maxChunked:
		refusal = http.StatusRequestEntityTooLarge
	default:
		return file, length, 0
	}
	file.Close()
	return nil, 0, refusal
}

// store gives up when the run ends. It sets a deadline only then, so that --idle-timeout still applies.
func (x *exchange) store(file *os.File) (int64, error) {
	controller := http.NewResponseController(x.w)
	stop := context.AfterFunc(x.ctx, func() { _ = controller.SetReadDeadline(time.Now()) })
	defer stop()
	return io.Copy(file, io.LimitReader(upload{x}, maxChunked+1))
}

func (x *exchange) cannotPass(err error) (refusal int) {
	x.log.Error("cannot pass a request's body to a program", "error", err)
	return http.StatusServiceUnavailable
}

// upload reads the request's body, with errors that can be told from a writer's.
type upload struct{ *exchange }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.r.Body.Read(p)
	if u.ctx.Err() != nil || err != nil && !errors.Is(err, io.EOF) {
		err = errUpload
	}
	return n, err
}
