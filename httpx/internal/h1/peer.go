package h1

import (
	"context"
	"net/http"
	"net/netip"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// These methods, with those of connapi.Conn, make a session a respond.Peer.

func (s *session) RemoteAddr() netip.AddrPort { return s.conn.RemoteAddr() }

func (s *session) SetClient(address netip.Addr) { s.conn.SetClient(address) }

func (s *session) IsTLS() bool { return s.conn.Listener().IsTLS() }

func (s *session) BodyIsMalformed() bool {
	r := &s.current.request
	return r.Chunked && parse.CheckBody(r, s.conn.Input()) != nil
}

func (s *session) DescribeJob(job *bridge.Job) {
	job.Context = context.WithValue(context.Background(), http.LocalAddrContextKey, s.conn.Listener().Addr())
	job.TLS, job.Wake = s.conn.TLS(), s.conn.Waker().Wake
}
