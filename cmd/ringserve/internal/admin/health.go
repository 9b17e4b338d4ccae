package admin

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// pingTimeout is how long the loops have to answer a health check.
	pingTimeout = 2 * time.Second

	maxProblems = 20
)

// A pinger keeps at most one ping under way, so checks do not pile up behind a stuck loop.
type pinger struct {
	ping func()

	mu       sync.Mutex
	answered chan struct{} // Nil while no ping is under way.
}

// start returns a channel that is closed once every loop has answered.
func (p *pinger) start() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answered == nil {
		p.answered = make(chan struct{})
		go p.run()
	}
	return p.answered
}

func (p *pinger) run() {
	p.ping()
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.answered)
	p.answered = nil
}

// closing ends each connection after its response, since the supervisor can answer for a
// frozen process only on a new one.
func closing(check http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		check(w, r)
	}
}

// health passes only if the server is live, is not stopping, and can reach every served path.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	if problems := s.problems(); len(problems) > 0 {
		http.Error(w, strings.Join(problems[:min(len(problems), maxProblems)], "\n"), http.StatusServiceUnavailable)
		return
	}
	s.liveness(w, r)
}

// liveness passes if every loop has just answered. It is for probes that restart the server. A missing
// folder must not fail it, because the server would then refuse to start.
func (s *Server) liveness(w http.ResponseWriter, _ *http.Request) {
	select {
	case <-s.pinger.start():
		fmt.Fprintln(w, "ok")
	case <-time.After(pingTimeout):
		http.Error(w, "an event loop does not answer", http.StatusServiceUnavailable)
	}
}
