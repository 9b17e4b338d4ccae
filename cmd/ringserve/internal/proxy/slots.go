package proxy

import (
	"net/http"
	"net/netip"
	"sync"

	"github.com/ringserve/ringserve/internal/fair"
)

// slots limits the requests that are with applications. A client gets a slot only while it holds fewer
// than are free, so one client holds at most half of them.
type slots struct {
	mu   sync.Mutex
	free int
	held map[netip.Prefix]int // It has only the clients that hold a slot.
}

func newSlots(n int) *slots { return &slots{free: n, held: map[netip.Prefix]int{}} }

// take reports whether the client has got a slot, which it must then release.
func (s *slots) take(client netip.Prefix) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 || client.IsValid() && s.held[client] >= s.free {
		return false
	}
	s.free--
	s.held[client]++
	return true
}

func (s *slots) release(client netip.Prefix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	s.held[client]--
	if s.held[client] == 0 {
		delete(s.held, client)
	}
}

// clientOf returns a request's key in slots. It is not valid for a Unix socket, whose clients cannot be told apart.
func clientOf(r *http.Request) netip.Prefix {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	return fair.HostOf(remote.Addr())
}
