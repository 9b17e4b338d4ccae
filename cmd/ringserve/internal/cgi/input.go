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

// input returns the program's standard input, and its length.
func (x *exchange) input() (stdin *os.File, length int64, refusal int) {
	if x.r.ContentLength < 0 {
		return x.spool()
	}
	stdin, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, 0, x.logInputError(err)
	}
	_, _ = x.r.Body.Read(nil) // This sends any "100 Continue", which must precede the program's head.
	go func() {
		defer writeEnd.Close()
		// If the upload fails, the pipe stays open until the program is killed. Otherwise the program
		// would take a partial body as complete.
		if _, err := io.Copy(writeEnd, upload{x}); errors.Is(err, errUpload) {
			x.cancel(errUpload)
			<-x.cleanedUp
		}
	}()
	return stdin, x.r.ContentLength, 0
}

// spool stores the body in a file that has no name.
func (x *exchange) spool() (stdin *os.File, length int64, refusal int) {
	file, err := os.CreateTemp(x.temp, "")
	if err != nil {
		return nil, 0, x.logInputError(err)
	}
	err = os.Remove(file.Name())
	if err == nil {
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
		refusal = x.logInputError(err)
	case length > maxChunked:
		refusal = http.StatusRequestEntityTooLarge
	default:
		return file, length, 0
	}
	file.Close()
	return nil, 0, refusal
}

// store copies the body to file, and stops when the run ends. It sets a deadline only then, so that --idle-timeout still applies.
func (x *exchange) store(file *os.File) (int64, error) {
	controller := http.NewResponseController(x.w)
	stop := context.AfterFunc(x.ctx, func() { _ = controller.SetReadDeadline(time.Now()) })
	defer stop()
	return io.Copy(file, io.LimitReader(upload{x}, maxChunked+1))
}

func (x *exchange) logInputError(err error) (refusal int) {
	x.log.Error("cannot pass a request's body to a program", "error", err)
	return http.StatusServiceUnavailable
}

// upload reads the request's body, and reports every failure as errUpload to distinguish it from a write error.
type upload struct{ *exchange }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.r.Body.Read(p)
	if u.ctx.Err() != nil || err != nil && !errors.Is(err, io.EOF) {
		err = errUpload
	}
	return n, err
}
