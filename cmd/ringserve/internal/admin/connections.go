package admin

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

const maxConns = 64

// connections keeps watchers from using up the descriptors that downloads need. The
// one that has been quiet for longest makes way, so a health check always gets in.
type connections struct {
	mu   sync.Mutex
	open []net.Conn
}

func (cs *connections) follow(c net.Conn, state http.ConnState) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.open = slices.DeleteFunc(cs.open, func(other net.Conn) bool { return other == c }); state == http.StateClosed {
		return
	}
	if cs.open = append(cs.open, c); len(cs.open) > maxConns {
		_ = cs.open[0].Close()
		cs.open = slices.Delete(cs.open, 0, 1)
	}
}

func (cs *connections) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.open)
}
