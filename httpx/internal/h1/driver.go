// Package h1 is HTTP/1.1's framing, on package conn. It finds each request's head and body
// in a connection's input, and writes the response that package respond makes. It also keeps
// the protocol's timeouts, and decides whether the connection is used again.
// Package respond decides what a request means.
package h1

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/private"
)

const (
	// maxBatch is the most pipelined requests that a connection has answered in one turn.
	maxBatch = 64

	// drainGrace lets a request that is already on its way reach a server that is
	// shutting down, before its connection is closed as idle.
	drainGrace = 100 * time.Millisecond

	// retireGrace does the same for a server that has been replaced. A busy client gets
	// "Connection: close" instead, and loses no request.
	retireGrace = 5 * time.Second

	// surplusTimeout is how long a full server waits for the request that it will refuse.
	surplusTimeout = time.Second

	// maxSpareHead keeps a burst of huge heads from staying in memory.
	maxSpareHead = 4 << 10
)

// Config is the same for all loops.
type Config struct {
	MaxHead                       int
	HeadTimeout, KeepAliveTimeout time.Duration
	Proxies                       conn.Proxies
}

// A Driver is the conn.Handler of one loop.
type Driver struct {
	config    *Config
	responder *respond.Responder
	scratch   []byte // For a response's head.
	sessions  fifo.Spares[session]
	exchanges fifo.Spares[exchange]
}

func NewDriver(config *Config, responder *respond.Responder) *Driver {
	return &Driver{config: config, responder: responder}
}

// A session is the state of one connection. Between requests that is all it holds.
type session struct {
	connapi.Conn
	driver *Driver
	conn   *conn.Conn

	wait     wait
	scanner  parse.Scanner
	current  *exchange
	answered fifo.Queue[*exchange] // They are logged when it is known what was sent.
}

// A wait is what a connection's deadline is for.
type wait uint8

const (
	forNothing wait = iota
	forFirstHead
	forNextRequest
	forRestOfHead
	forLateRequest // The server has been replaced.
	forLastRequest // The server is draining.
)

func (d *Driver) Serve(c *conn.Conn) {
	s, known := c.State.(*session)
	if !known {
		s = d.sessions.Get()
		s.Conn, s.driver, s.conn, c.State = private.Get(c), d, c, s
		if c.Surplus() {
			s.await(forFirstHead, surplusTimeout)
		} else {
			s.await(forFirstHead, d.config.HeadTimeout)
		}
	}
	s.closeAnswered()

	for batch := 0; batch < maxBatch && !c.Full(); batch++ {
		if s.current == nil && !s.nextRequest() {
			if c.Sent() == c.Written() && d.config.Proxies.Trusts(c.RemoteAddr().Addr()) {
				c.SetClient(netip.Addr{}) // A proxy's idle connection does not count against any client.
			}
			return
		}
		if !s.current.proceed() {
			return
		}
		keepAlive := s.current.keepAlive
		if !keepAlive && !s.current.body.Done() {
			s.ExpectInput()
		}
		s.finish()
		// Only the log and a body that is still being sent need the exchange. If it is reused at
		// once, its memory stays in the CPU's cache.
		if !d.responder.LogsAccess() && !c.Full() {
			s.closeAnswered()
		}
		if !keepAlive {
			c.Close()
			return
		}
	}
}

// nextRequest starts an exchange, if there is a request to answer or refuse.
func (s *session) nextRequest() bool {
	d, input := s.driver, s.conn.Input()
	start, end, refusal := s.scanner.Scan(input, d.config.MaxHead)
	if end == 0 {
		end = len(input)
		if refusal == 0 {
			refusal = s.awaitHead(start < end)
		}
		if refusal == 0 {
			return false
		}
	}
	s.await(forNothing, 0)
	s.conn.Consume(end)
	s.current = d.exchanges.Get()
	s.current.begin(s, input[start:end], refusal)
	return true
}

// awaitHead deals with a head that has not all come, or not begun. It returns the
// status to refuse it with, if the time has come for that.
func (s *session) awaitHead(begun bool) (refusal int) {
	switch c, config := s.conn, s.driver.config; {
	case c.Sent() < c.Written(): // The next wait starts when the last answer has gone.
	case begun && c.InputEnded():
		return http.StatusBadRequest
	case begun && s.wait != forFirstHead && s.wait != forRestOfHead:
		s.await(forRestOfHead, config.HeadTimeout)
	case c.Expired() && c.Surplus() && s.wait != forLastRequest: // A drain has cut that wait short.
		return http.StatusServiceUnavailable
	case c.Expired() && begun:
		return http.StatusRequestTimeout
	case begun:
	case c.Expired() || c.InputEnded():
		c.Close()
	case c.Draining() && s.wait != forLastRequest:
		s.await(forLastRequest, drainGrace)
	case c.Leaving() && (s.wait == forNothing || s.wait == forNextRequest):
		s.await(forLateRequest, min(retireGrace, config.KeepAliveTimeout))
	case s.wait == forNothing:
		s.await(forNextRequest, config.KeepAliveTimeout)
	}
	return 0
}

func (s *session) await(what wait, timeout time.Duration) {
	s.wait = what
	s.conn.SetDeadline(timeout)
}

func (s *session) finish() {
	x := s.current
	x.bodyEnd = s.conn.Written()
	s.answered.Push(&x.link, x)
	s.current = nil
}

// closeAnswered closes and recycles the exchanges whose output is no longer pending.
func (s *session) closeAnswered() {
	for s.answered.Len() > 0 {
		x := s.answered.Pop()
		x.response.Close(max(min(s.conn.Sent(), x.bodyEnd)-x.bodyStart, 0))
		if cap(x.head) <= maxSpareHead {
			s.driver.exchanges.Put(x)
		}
	}
}

// AwaitsFirstHead reports whether nothing has been consumed of c's input, so that another protocol can take it over.
func AwaitsFirstHead(c *conn.Conn) bool {
	s, known := c.State.(*session)
	return !known || s.wait == forFirstHead
}

// NeedsInput tells conn whether more input would let the connection go on.
func (d *Driver) NeedsInput(c *conn.Conn) bool {
	s, known := c.State.(*session)
	return !known || s.current == nil || s.current.bodyRoom() > 0
}

func (d *Driver) Closed(c *conn.Conn) {
	s, known := c.State.(*session)
	if !known {
		return
	}
	if s.current != nil {
		s.finish()
	}
	s.closeAnswered()
	s.scanner.Reset()
	d.sessions.Put(s)
}
