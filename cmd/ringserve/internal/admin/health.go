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

// health passes only if all that is served is there, and every loop has just answered.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	// The supervisor can answer for a frozen process only on a new connection.
	w.Header().Set("Connection", "close")
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	if problems := s.problems(); len(problems) > 0 {
		http.Error(w, strings.Join(problems[:min(len(problems), maxProblems)], "\n"), http.StatusServiceUnavailable)
		return
	}
	select {
	case <-s.pinger.start():
		fmt.Fprintln(w, "ok")
	case <-time.After(pingTimeout):
		http.Error(w, "an event loop does not answer", http.StatusServiceUnavailable)
	}
}
