// Package admin serves the read-only endpoints at --admin: health checks, metrics and a status page.
// It runs on net/http, apart from the event loops, so it answers when they are at their connection
// limit and no client limit applies to it.
package admin

import (
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	// The status is cached this long, so that many viewers add no load to the loops.
	freshFor = 200 * time.Millisecond

	requestTimeout = 30 * time.Second
)

type Server struct {
	http      http.Server
	listeners []net.Listener
	pinger    pinger
	problems  func() []string
	getState  func() (wire.ServerState, error)
	draining  atomic.Bool
	retired   atomic.Bool
	conns     connections

	mu     sync.Mutex
	latest status.Status
}

// New makes a server that does nothing without listeners. Ping returns once every loop has
// answered, and problems returns the reasons to be unhealthy.
func New(listeners []net.Listener, ping func(), problems func() []string, getState func() (wire.ServerState, error), log *slog.Logger) *Server {
	s := &Server{listeners: listeners, pinger: pinger{ping: ping}, problems: problems, getState: getState}
	if len(listeners) == 0 {
		return s
	}
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", http.RedirectHandler("status", http.StatusFound))
	routes.HandleFunc("GET /healthz", closing(s.health))
	routes.HandleFunc("GET /livez", closing(s.liveness))
	routes.Handle("GET /metrics", s.metrics())
	routes.HandleFunc("GET /status", page)
	routes.HandleFunc("GET /status.json", s.serveStatus)
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		routes.ServeHTTP(w, r)
	})
	s.http.ReadTimeout, s.http.WriteTimeout, s.http.MaxHeaderBytes = requestTimeout, requestTimeout, 32<<10
	s.http.ConnState, s.http.ErrorLog = s.conns.track, slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	return s
}

// Open starts accepting.
func (s *Server) Open() {
	for _, listener := range s.listeners {
		go s.http.Serve(listener) //nolint:errcheck // It ends only at Retire.
	}
}

// Retire stops accepting. It avoids http.Server.Shutdown, which drops a request that has not arrived
// in full.
func (s *Server) Retire() {
	s.retired.Store(true)
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.http.SetKeepAlivesEnabled(false)
}

// Listening reports whether there are listeners, and they have not been closed.
func (s *Server) Listening() bool { return len(s.listeners) > 0 && !s.retired.Load() }

// Draining makes the health check fail, so that a balancer sends clients elsewhere.
func (s *Server) Draining() { s.draining.Store(true) }

// Close stops accepting, and waits up to a second for open connections.
func (s *Server) Close() {
	s.Retire()
	for start := time.Now(); s.conns.count() > 0 && time.Since(start) < time.Second; {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *Server) status() (status.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.latest.Time).Abs() > freshFor {
		all, err := s.getState()
		if err != nil {
			return status.Status{}, err
		}
		s.latest = status.Build(all)
	}
	return s.latest, nil
}
