package httpx

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// maxBatch is how many pipelined requests a connection has answered in a turn.
	maxBatch = 64

	// drainGrace lets a request that is already on its way reach a server that is
	// shutting down, before its connection is closed as idle.
	drainGrace = 100 * time.Millisecond

	// retireGrace does so for a server that has been replaced. A busy client gets
	// "Connection: close" instead, and loses no request.
	retireGrace = 5 * time.Second

	// surplusPatience is how long a full server waits for the request that it will refuse.
	surplusPatience = time.Second

	// statusClientLeft is logged, as nginx does, when there was nobody left to answer.
	statusClientLeft = 499
)

// A driver is the conn.Handler of one loop.
type driver struct {
	server    *Server
	access    *accesslog.Queue // Nil without an access log.
	clock     plan.Clock
	scratch   []byte       // For a head, a piece of a body, or a name.
	target    site.Target  // What was opened last.
	responses [1000]uint64 // By status.
	sessions  fifo.Spares[session]
	exchanges fifo.Spares[exchange]
}

// A session is the state of one connection. Between requests that is all it holds.
type session struct {
	wait        wait
	earlyStatus uint8 // How many bytes of the next status line are already sent.
	scanner     parse.Scanner
	current     *exchange
	answered    fifo.Queue[*exchange] // To be logged when it is known what was sent.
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

func (s *Server) newDriver() conn.Handler {
	d := &driver{server: s}
	if s.access != nil {
		d.access = s.access.NewQueue()
	}
	return d
}

func (d *driver) Serve(c *conn.Conn) {
	settings := d.server.settings
	s, known := c.State.(*session)
	if !known {
		s = d.sessions.Get()
		c.State = s
		if s.await(c, forFirstHead, settings.headTimeout); c.Surplus() {
			c.SetDeadline(surplusPatience)
		}
	}
	d.clock.Set(c.Now().Unix())
	d.retire(c, s)

	for batch := 0; batch < maxBatch && !c.Full(); batch++ {
		if s.current == nil && !d.nextRequest(c, s, settings) {
			if c.Sent() == c.Written() && settings.proxies.Trusts(c.RemoteAddr().Addr()) {
				c.SetClient(netip.Addr{}) // A proxy's idle connection is nobody's.
			}
			return
		}
		x := s.current
		if !x.proceed() {
			return
		}
		s.finish()
		if !x.keepAlive {
			c.Close()
			return
		}
	}
}

// nextRequest starts an exchange, if there is a request to answer or refuse.
func (d *driver) nextRequest(c *conn.Conn, s *session, settings *settings) bool {
	input := c.Input()
	start, end, refusal := s.scanner.Scan(input, settings.maxHead)
	if end == 0 {
		end = len(input)
		if refusal == 0 {
			refusal = s.awaitHead(c, settings, start < end)
		}
		if refusal == 0 {
			return false
		}
	}
	s.await(c, forNothing, 0)
	c.Consume(end)
	s.current = d.exchanges.Get()
	s.current.begin(d, c, settings, input[start:end], refusal)
	return true
}

// awaitHead deals with a head that has not all come, or not begun. It returns the
// status to refuse it with, if the time has come for that.
func (s *session) awaitHead(c *conn.Conn, settings *settings, begun bool) (refusal int) {
	switch {
	case c.Sent() < c.Written(): // The next wait starts when the last answer has gone.
	case begun && c.InputEnded():
		return http.StatusBadRequest
	case begun && s.wait != forFirstHead && s.wait != forRestOfHead:
		s.await(c, forRestOfHead, settings.headTimeout)
	case c.Expired() && c.Surplus():
		return http.StatusServiceUnavailable
	case c.Expired() && begun:
		return http.StatusRequestTimeout
	case begun:
	case c.Expired() || c.InputEnded():
		c.Close()
	case c.Draining() && s.wait != forLastRequest:
		s.await(c, forLastRequest, drainGrace)
	case c.Leaving() && (s.wait == forNothing || s.wait == forNextRequest):
		s.await(c, forLateRequest, min(retireGrace, settings.keepAliveTimeout))
	case s.wait == forNothing:
		s.await(c, forNextRequest, settings.keepAliveTimeout)
	}
	return 0
}

func (s *session) await(c *conn.Conn, what wait, timeout time.Duration) {
	s.wait = what
	c.SetDeadline(timeout)
}

func (s *session) finish() {
	x := s.current
	x.end()
	s.answered.Push(&x.link, x)
	s.current = nil
}

// retire logs and recycles the exchanges whose output is no longer pending.
func (d *driver) retire(c *conn.Conn, s *session) {
	for s.answered.Len() > 0 {
		x := s.answered.Pop()
		if d.responses[x.status]++; d.access != nil {
			d.access.Add(&accesslog.Entry{
				Client: x.view.Client, Time: c.Now(), Duration: c.Now().Sub(x.began),
				Request: &x.request, User: x.view.User, Status: x.status,
				Bytes: max(min(c.Sent(), x.bodyEnd)-x.bodyStart, 0),
			})
		}
		if cap(x.head) <= maxSpareHead {
			d.exchanges.Put(x)
		}
	}
}

// NeedsInput tells conn whether more input would let the connection go on.
func (d *driver) NeedsInput(c *conn.Conn) bool {
	s, known := c.State.(*session)
	return !known || s.current == nil || s.current.relay != nil && s.current.relay.wantsBody()
}

func (d *driver) Closed(c *conn.Conn) {
	s, known := c.State.(*session)
	if !known {
		return
	}
	if s.current != nil {
		s.finish()
	}
	d.retire(c, s)
	s.scanner.Reset()
	s.earlyStatus = 0
	d.sessions.Put(s)
}
