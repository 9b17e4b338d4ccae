package admin

import (
	"encoding/json"
	"net/http"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
)

// serveStatus filters before the lists are cut, so that a filter can find any transfer.
func (s *Server) serveStatus(w http.ResponseWriter, r *http.Request) {
	now, err := s.status()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	query := r.URL.Query()
	now, err = now.Select(status.Filter{HeldBy: query.Get("held_by"), Search: query.Get("search"), Order: query.Get("order")})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(now) // An error means that the client has gone.
}
