// Package nethttp lets a net/http server use package respond. It is the counterpart of
// package h1: each request is run on one of the loops, and its response comes back to the
// caller's goroutine in batches. That goroutine does all the waiting for the client.
package nethttp

import (
	"maps"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/respond"
)

// halfCloseGrace is how long a request may wait for its next batch once its context has ended.
// net/http ends that context for a client that closes only its sending side, too.
const halfCloseGrace = 2 * time.Second

// A Handler spreads requests over the loops.
type Handler struct {
	loops []*Loop
	next  atomic.Uint64
}

// AddLoop is called for each loop, before the Handler is used.
func (h *Handler) AddLoop(responder *respond.Responder) *Loop {
	l := &Loop{responder: responder}
	h.loops = append(h.loops, l)
	return l
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	controller := http.NewResponseController(w)
	body := newRequestBody(r, controller)
	defer body.close()

	s := newStream(h.loops[h.next.Add(1)%uint64(len(h.loops))], r, body)
	if !s.start() {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "503 Service Unavailable", http.StatusServiceUnavailable)
		return
	}
	var sent int64
	defer func() { s.close(sent) }()
	for {
		b := awaitBatch(s, r)
		for _, head := range b.interim {
			writeInterim(w, r, head)
		}
		if b.head != nil {
			// On a connection that will close, net/http leaves the rest of the body for a route to read.
			writeHead(w, b.head, r.ProtoMajor == 1 && (b.head.Close || !body.ended.Load()))
		}
		var err error
		if len(b.data) > 0 {
			var n int
			n, err = w.Write(b.data)
			sent += int64(n)
		}
		if b.end != respond.Done && (b.head != nil || len(b.data) > 0) {
			_ = controller.Flush() // The next Write reports a client that has gone.
		}
		switch {
		case err != nil || b.end == respond.Broken:
			panic(http.ErrAbortHandler)
		case b.end == respond.Done:
			return
		}
		s.returnBatch()
	}
}

func awaitBatch(s *stream, r *http.Request) *batch {
	var late <-chan time.Time
	for ended := r.Context().Done(); ; {
		select {
		case b := <-s.batches:
			return b
		case <-ended:
			ended, late = nil, time.After(halfCloseGrace)
		case <-late:
			panic(http.ErrAbortHandler)
		case <-s.cut:
			panic(http.ErrAbortHandler)
		}
	}
}

// setFields replaces those of the same names that a handler in front has set, and keeps its others.
func setFields(header http.Header, fields *message.Fields) {
	for i := range fields.Len() {
		if name, _ := fields.At(i); name != "Vary" && name != "Set-Cookie" {
			header.Del(name)
		}
	}
	for i := range fields.Len() {
		name, value := fields.At(i)
		header.Add(name, string(value))
	}
}

func writeInterim(w http.ResponseWriter, r *http.Request, head *message.Head) {
	if !r.ProtoAtLeast(1, 1) {
		return
	}
	before := w.Header().Clone()
	setFields(w.Header(), &head.Fields)
	w.WriteHeader(head.Status)
	clear(w.Header())
	maps.Copy(w.Header(), before)
}

func writeHead(w http.ResponseWriter, head *message.Head, closeConnection bool) {
	header := w.Header()
	setFields(header, &head.Fields)
	if _, set := header["Content-Type"]; !set {
		header["Content-Type"] = nil // This keeps net/http from guessing one.
	}
	if head.Length >= 0 {
		header.Set("Content-Length", strconv.FormatInt(head.Length, 10))
	}
	if closeConnection {
		header.Set("Connection", "close")
	}
	w.WriteHeader(head.Status)
}
