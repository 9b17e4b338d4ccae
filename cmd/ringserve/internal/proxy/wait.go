package proxy

import (
	"net/http"
	"sync"
	"time"
)

// headWaitMargin lets the transport's timeout come before the connection's.
const headWaitMargin = 5 * time.Second

// A headWait keeps the client's connection from being closed as idle while the application
// works, so that a timeout gives a 504. It does so with a read deadline, which httpx always
// supports, and which limits nothing once the request has been read.
type headWait struct {
	controller *http.ResponseController
	timeout    time.Duration

	mu    sync.Mutex
	ended bool // An application may answer before it has the whole request, so end may come before begin.
}

func (h *headWait) begin() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.ended {
		_ = h.controller.SetReadDeadline(time.Now().Add(h.timeout + headWaitMargin))
	}
}

func (h *headWait) end() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	_ = h.controller.SetReadDeadline(time.Time{})
}
