package conn

import "github.com/ringserve/ringserve/internal/aio"

const (
	// tightInput is the unconsumed input of a whole loop, above which it reads sparingly: only
	// from connections that cannot go on without more, and at most tightRecv bytes at a time.
	// The rest waits in the kernel, which makes the peers wait in turn.
	tightInput = 4 << 20
	tightRecv  = 2 << 10
)

// An inputNeeder is a Handler that knows when it is waiting for something other than input.
type inputNeeder interface{ NeedsInput(*Conn) bool }

type input struct {
	op aio.Op

	// unread is the end of kept. When nothing was left over it is the engine's own
	// buffer instead, for the length of one Serve: most input is never copied.
	unread []byte
	kept   []byte

	turn     uint64 // When bytes last arrived.
	inFlight bool
	ended    bool
}

// Input returns the bytes received and not yet consumed. They last until Serve returns.
func (c *Conn) Input() []byte { return c.in.unread }

// Consume drops the first n bytes of Input. The rest is offered again, with
// whatever has arrived since.
func (c *Conn) Consume(n int) { c.in.unread = c.in.unread[n:] }

// InputEnded reports whether the peer has closed its sending side, so that Input
// will not grow. It can still receive: the connection lasts until Close.
func (c *Conn) InputEnded() bool { return c.in.ended }

// receive also stops for a peer that asks TLS for answers and does not read them.
func (c *Conn) receive() {
	in, l := &c.in, c.loop
	if in.inFlight || in.ended || len(in.unread) >= l.server.config.MaxInput || len(c.out.sealed) > 2*sealBatch {
		return
	}
	if l.keptInput > tightInput && len(in.unread) > 0 && !c.needsInput() {
		return
	}
	in.inFlight = true
	l.submit(&in.op)
}

// needsInput reports whether a connection that has unconsumed input may be waiting for more.
func (c *Conn) needsInput() bool {
	if c.busy() {
		return false
	}
	handler, knows := c.loop.handler.(inputNeeder)
	return !knows || handler.NeedsInput(c)
}

// limitReceives is called before each wait.
func (l *loop) limitReceives() {
	limit := 0
	if l.keptInput > tightInput {
		limit = tightRecv
	}
	l.engine.LimitRecv(limit)
}

// receiving is a Conn as the owner of its Recv.
type receiving Conn

func (r *receiving) Complete(op *aio.Op) {
	c, in := (*Conn)(r), &r.in
	in.inFlight = false
	switch {
	case op.Err != 0:
		c.fail()
	case op.N == 0:
		in.ended = true
	case c.phase == lingering:
		c.clock.progressed = c.loop.now
	case c.phase == flushing && c.tls.established():
		c.unseal(op.Buf) // The input is dropped, but a key update is still owed its answer.
	case c.phase == active:
		in.turn, c.clock.progressed = c.loop.turn, c.loop.now
		switch {
		case c.tls.established():
			c.unseal(op.Buf)
		case in.kept == nil:
			in.unread = op.Buf
		default:
			c.addInput(op.Buf)
		}
	}
	c.notify()
}

func (c *Conn) addInput(more []byte) {
	in := &c.in
	if len(in.unread) < len(in.kept) {
		in.kept = in.kept[:copy(in.kept, in.unread)]
	}
	c.setKept(c.loop.buffers.append(in.kept, more))
}

// setKept makes kept the unread input, and counts its memory.
func (c *Conn) setKept(kept []byte) {
	c.loop.keptInput += cap(kept) - cap(c.in.kept)
	c.in.kept, c.in.unread = kept, kept
}

// keepInput makes unread input outlast the turn, or frees its buffer if there is none.
func (c *Conn) keepInput() {
	switch in := &c.in; {
	case len(in.unread) == 0 || c.phase != active:
		c.loop.buffers.put(in.kept)
		c.setKept(nil)
	case in.kept == nil:
		c.setKept(c.loop.buffers.append(nil, in.unread))
	}
}
