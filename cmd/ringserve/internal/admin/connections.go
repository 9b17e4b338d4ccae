package admin

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

const maxConns = 64

// connections limits the admin connections, so that they cannot use up the descriptors that downloads
// need. The one that has been idle for longest is closed, so a health check always gets in.
type connections struct {
	mu   sync.Mutex
	open []net.Conn
}

func (cs *connections) track(c net.Conn, state http.ConnState) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.open = slices.DeleteFunc(cs.open, func(other net.Conn) bool { return other == c })
	if state == http.StateClosed {
		return
	}
	cs.open = append(cs.open, c)
	if len(cs.open) > maxConns {
		_ = cs.open[0].Close()
		cs.open = slices.Delete(cs.open, 0, 1)
	}
}

func (cs *connections) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.open)
}
