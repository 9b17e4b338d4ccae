package conn

import "github.com/ringserve/ringserve/internal/aio"

const (
	// When a loop holds more than tightInput of unconsumed input, it reads only from connections that
	// cannot continue without more, and at most tightRecv bytes at a time. The rest stays in the
	// kernel, where flow control slows the peers down.
	tightInput = 4 << 20
	tightRecv  = 2 << 10
)

// An inputNeeder is a Handler that knows when it is waiting for something other than input.
type inputNeeder interface{ NeedsInput(*Conn) bool }

// input is what a connection has received and its handler has not consumed.
type input struct {
	conn *Conn
	op   aio.Op

	// unread is normally a suffix of kept. If no earlier input was left over, it is the engine's own
	// buffer for the length of one Serve, so most input is never copied.
	unread []byte
	kept   []byte

	inFlight bool
	ended    bool
	paused   bool
}

// Input returns the bytes received and not yet consumed. The slice is valid until Serve returns.
func (c *Conn) Input() []byte { return c.in.unread }

// Consume drops the first n bytes of Input. The rest is offered again, with
// whatever has arrived since.
func (c *Conn) Consume(n int) { c.in.unread = c.in.unread[n:] }

// InputEnded reports whether the peer has closed its sending side, so that Input
// will not grow. It can still receive: the connection lasts until Close.
func (c *Conn) InputEnded() bool { return c.in.ended }

// InputCut reports whether an input that has ended may be incomplete: a TLS peer has sent no
// close_notify, or the connection is closing, and so has dropped what was not consumed.
func (c *Conn) InputCut() bool {
	return c.in.ended && (c.phase != active || c.tls != nil && !c.tls.gotCloseNotify)
}

// startReceive submits a Recv unless too much is buffered. Unsent ciphertext counts too, since a peer
// can make TLS produce replies and never read them.
func (in *input) startReceive() {
	c, l := in.conn, in.conn.loop
	if in.inFlight || in.ended || c.connecting != nil || len(in.unread) >= l.server.config.MaxInput || len(c.out.sealed) > 2*sealBatch {
		return
	}
	if in.paused && c.phase == active {
		return
	}
	if l.keptInput > tightInput && len(in.unread) > 0 && !in.needsMore() {
		return
	}
	in.inFlight = true
	l.Submit(&in.op)
}

// needsMore reports whether a connection that has unconsumed input may be waiting for more.
func (in *input) needsMore() bool {
	c := in.conn
	if c.busy() {
		return false
	}
	handler, knows := c.loop.handler.(inputNeeder)
	return !knows || handler.NeedsInput(c)
}

// limitReceives caps the size of each receive while the loop holds too much input. It is called before
// each wait.
func (l *socketLoop) limitReceives() {
	limit := 0
	if l.keptInput > tightInput {
		limit = tightRecv
	}
	l.Engine.LimitRecv(limit)
}

// Complete handles the result of the Recv.
func (in *input) Complete(op *aio.Op) {
	c := in.conn
	in.inFlight = false
	switch {
	case op.Err != 0:
		c.fail()
	case op.N == 0:
		in.ended = true
	case c.phase == lingering:
		c.clock.lastProgress = c.loop.Now
	case c.phase == flushing && c.tls.established():
		c.tls.unseal(op.Buf) // The input is dropped, but a key update must still be answered.
	case c.phase == active:
		c.opening.AskedIn = c.loop.Intake
		if c.streams == nil { // Pings must not keep a client that never reads connected.
			c.clock.lastProgress = c.loop.Now
		}
		switch {
		case c.tls.established():
			c.tls.unseal(op.Buf)
		case in.kept == nil:
			in.unread = op.Buf
		default:
			in.add(op.Buf)
		}
	}
	c.notify()
}

func (in *input) add(more []byte) {
	if len(in.unread) < len(in.kept) {
		in.kept = in.kept[:copy(in.kept, in.unread)]
	}
	in.setKept(in.conn.loop.Buffers.Append(in.kept, more))
}

// setKept makes kept the unread input, and counts its memory.
func (in *input) setKept(kept []byte) {
	in.conn.loop.keptInput += cap(kept) - cap(in.kept)
	in.kept, in.unread = kept, kept
}

// keep copies unread input out of the engine's buffer, so that it outlasts the turn. If nothing is
// unread, it frees the connection's buffer.
func (in *input) keep() {
	switch c := in.conn; {
	case len(in.unread) == 0 || c.phase != active:
		c.loop.Buffers.Put(in.kept)
		in.setKept(nil)
	case in.kept == nil:
		in.setKept(c.loop.Buffers.Append(nil, in.unread))
	}
}
