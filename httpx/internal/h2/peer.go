package h2

import (
	"context"
	"net/http"
	"net/netip"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/files"
)

// These methods, with those in seats.go, make a stream a respond.Peer.

func (st *stream) Seat() *fair.Seat { return st.seat }

func (st *stream) Opening() *files.Opening { return &st.opening }

func (st *stream) RemoteAddr() netip.AddrPort { return st.session.conn.RemoteAddr() }

func (st *stream) IsTLS() bool { return st.session.conn.Listener().IsTLS() }

// BodyIsMalformed is false, since a malformed body resets its stream.
func (*stream) BodyIsMalformed() bool { return false }

func (st *stream) DescribeJob(job *bridge.Job) {
	c := st.session.conn
	job.Context = context.WithValue(context.Background(), http.LocalAddrContextKey, c.Listener().Addr())
	job.TLS, job.Wake = c.TLS(), st.task.Waker().Wake
}
