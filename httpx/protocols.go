package httpx

import (
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/h1"
	"github.com/ringserve/ringserve/httpx/internal/h2"
	"github.com/ringserve/ringserve/httpx/internal/nethttp"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

// A loopHandler is the server's state on one loop. It passes each connection to the driver of its version of HTTP.
type loopHandler struct {
	*nethttp.Loop
	*respond.Responder
	h1  *h1.Driver
	h2  *h2.Driver
	h2c bool

	writes bool // Some site takes uploads. Otherwise the engine refuses to write to files.
}

var _ connapi.LoopUser = (*loopHandler)(nil)

func (s *Server) newLoopHandler() conn.Handler {
	responder := s.service.NewResponder()
	return &loopHandler{
		Loop: s.handler.AddLoop(responder), Responder: responder,
		h1: h1.NewDriver(&s.settings.h1, responder), h2: h2.NewDriver(&s.settings.h2, responder), h2c: s.settings.h2c,
		writes: s.settings.answers.Uploads != nil,
	}
}

func (l *loopHandler) Serve(c *conn.Conn) {
	switch {
	case h2.Serves(c), c.State == nil && private.Get(c).NegotiatedProtocol() == "h2":
		l.h2.Serve(c)
	case l.h2c && h1.AwaitsFirstHead(c) && h2.BeginsConnection(c.Input()) && !c.Listener().IsTLS():
		l.h1.Closed(c)
		l.h2.Serve(c)
	default:
		l.h1.Serve(c)
	}
}

// NeedsInput is always true for HTTP/2, which leaves only part of a frame unconsumed.
func (l *loopHandler) NeedsInput(c *conn.Conn) bool { return h2.Serves(c) || l.h1.NeedsInput(c) }

func (l *loopHandler) Closed(c *conn.Conn) {
	if h2.Serves(c) {
		l.h2.Closed(c)
	} else {
		l.h1.Closed(c)
	}
}

func (l *loopHandler) Count(counters control.Counters) {
	l.Responder.Count(counters)
	l.h2.Count(counters)
}

func (l *loopHandler) Streams() int { return l.h2.Streams() }

func (l *loopHandler) WritesFiles() bool { return l.writes }
