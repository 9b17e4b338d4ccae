package nethttp

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A requestBody is read by a route, whose goroutine may outlast ServeHTTP. By then the
// connection may belong to another request, so it must no longer be touched.
type requestBody struct {
	source     io.Reader
	controller *http.ResponseController
	ended      atomic.Bool // All of it has been read, or there is none.

	mu     sync.Mutex
	closed bool
}

func newRequestBody(r *http.Request, controller *http.ResponseController) *requestBody {
	b := &requestBody{source: r.Body, controller: controller}
	b.ended.Store(r.ContentLength == 0)
	return b
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	closed := b.closed
	b.mu.Unlock()
	if closed {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := b.source.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}

// SetReadDeadline does nothing once the body has ended. net/http is then reading to notice a client
// that leaves, and a timeout there would end the context of this request and all later ones.
func (b *requestBody) SetReadDeadline(at time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.ended.Load() {
		return nil
	}
	return b.controller.SetReadDeadline(at)
}

// close ends a read that is under way, and keeps net/http from waiting for the rest of the body.
func (b *requestBody) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	if !b.ended.Load() {
		_ = b.controller.SetReadDeadline(time.Now()) // A writer without deadlines has no connection to wait for.
	}
}
