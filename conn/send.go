package conn

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// send starts the next outgoing operation, if it is time for one.
func (c *Conn) send() {
	o := &c.out
	if o.stream != nil {
		o.stream.advance()
	}
	if o.inFlight || !o.pending() {
		return
	}
	end, flags := len(o.bytes), aio.Flags(0)
	if o.done < len(o.spans) {
		end, flags = o.span().at, aio.More
	}
	switch {
	case o.leaving != nil || o.sealed != nil:
		c.sendSealed(0)
	case o.taken < end:
		c.sendBytes(o.bytes[o.taken:end], flags)
	case o.blocked:
		c.submitOutgoing(aio.Writable, 0)
	case !c.bulkLink.Queued():
		c.loop.bulk.Push(&c.bulkLink, c)
	}
}

func (c *Conn) sendBytes(bytes []byte, flags aio.Flags) {
	switch bytes = bytes[:c.allowance(int64(len(bytes)), false)]; {
	case len(bytes) == 0:
	case c.tls == nil:
		c.out.op.Buf = bytes
		c.submitOutgoing(aio.Send, flags)
	default:
		bytes = bytes[:min(len(bytes), batchSize)]
		if c.seal(bytes); c.phase < joining {
			c.advanceBytes(len(bytes))
			c.sendSealed(flags)
		}
	}
}

func (c *Conn) sendSealed(flags aio.Flags) {
	o := &c.out
	if o.leaving == nil {
		o.leaving, o.sealed = o.sealed, nil
	}
	o.op.Buf = o.leaving[o.left:]
	c.submitOutgoing(aio.Send, flags)
}

// sealedSent moves a small remainder out of a large buffer, since the client may stall.
func (c *Conn) sealedSent(n int) {
	o, buffers := &c.out, &c.loop.buffers
	if o.left += n; len(o.leaving)-o.left < cap(o.leaving)/4 {
		rest := buffers.append(nil, o.leaving[o.left:])
		buffers.put(o.leaving)
		o.leaving, o.left = rest, 0
	}
}

// submitOutgoing gives up any turn to send a span, which would need the same
// operation: TLS can have something to say while the connection waits for one.
func (c *Conn) submitOutgoing(kind aio.Kind, flags aio.Flags) {
	if c.out.inFlight {
		panic("conn: a second outgoing operation")
	}
	c.bulkLink.Leave()
	c.out.op.Kind, c.out.op.Flags, c.out.inFlight = kind, flags, true
	c.loop.submit(&c.out.op)
}

// sending is a Conn as the owner of its outgoing operation.
type sending Conn

func (s *sending) Complete(op *aio.Op) {
	c, o := (*Conn)(s), &s.out
	o.inFlight = false
	switch op.Kind {
	case aio.Close:
		c.vacate()
		return
	case aio.Read:
		c.spanRead(op)
	case aio.Call:
		c.stepped(op)
	default:
		c.socketDone(op)
	}
	op.Buf, op.Lane, op.Func = nil, nil, nil
	if c.phase < joining && !o.pending() {
		c.dropOutput()
		c.unseen = true
	}
	c.advance()
}

func (c *Conn) socketDone(op *aio.Op) {
	o := &c.out
	if op.N > 0 {
		c.clock.progressed = c.loop.now
	}
	if o.leaving == nil {
		o.sent += int64(op.N)
	}
	switch {
	case c.phase == joining:
	case op.Err == unix.EAGAIN:
		o.blocked = true
	case op.Kind == aio.SendFile || op.Kind == aio.Splice:
		c.spanSent(op)
	case op.Kind == aio.SendZeroCopy && (op.Err == unix.EOPNOTSUPP || op.Err == unix.ENOMEM || op.Err == unix.ENOBUFS):
		o.stream.chunks.First().way = byCopy // A Unix socket, or no more memory may be locked.
	case op.Err != 0:
		c.fail()
	case op.Kind == aio.Writable:
		o.blocked = false
	case o.leaving != nil:
		c.sealedSent(op.N)
	case o.stream != nil:
		c.advanceSpan(op.N, len(op.Buf), o.stream.chunks.First().way)
	default:
		c.advanceBytes(op.N)
	}
}
