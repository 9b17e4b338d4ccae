package conn

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// batchSize is how much output makes a connection Full: its budget for a turn.
	batchSize = 64 << 10

	// tightMemory is the use of a loop's buffers above which batches are as small
	// as they can be, so that many clients that never read hold little each.
	tightMemory = 4 << 20
)

// output is what a connection has still to send: bytes, with spans of files among them.
type output struct {
	op       aio.Op // Whatever is outgoing, and at last the Close.
	inFlight bool

	bytes []byte
	taken int // How many of bytes the socket has.
	spans []span
	done  int // How many of spans it has.

	stream *stream // Set once the current span has missed the page cache.
	totals
}

// totals is the part of output that starts afresh with each client.
type totals struct {
	written int64
	sent    int64
	lost    int64 // Taken by the socket, and never to leave it.
	blocked bool  // The socket is full.
}

// A span is part of a large file, to be sent after the first `at` bytes of output.
type span struct {
	at             int
	file           *descriptor
	start          int64
	offset, length int64 // What is left.
}

func (o *output) pending() bool { return o.taken < len(o.bytes) || o.done < len(o.spans) }

func (o *output) span() *span { return &o.spans[o.done] }

// Write adds a copy of p to the output, which is sent when Serve returns. It
// takes any amount and never fails: see Full.
func (c *Conn) Write(p []byte) (int, error) {
	if c.phase == active {
		c.out.bytes = c.loop.buffers.append(c.out.bytes, p)
		c.out.written += int64(len(p))
	}
	return len(p), nil
}

// SendFile adds length bytes of f, from offset, to the output. They must lie within
// f.Size. The handler may close f at once. If the file turns out to have shrunk or
// cannot be read, the connection is closed at that point.
func (c *Conn) SendFile(f *File, offset, length int64) {
	if offset < 0 || length < 0 || length > f.size-offset {
		panic("conn: SendFile beyond the file")
	}
	if f.descriptor == nil {
		_, _ = c.Write(f.content[offset:][:length])
	} else if c.phase == active && length > 0 {
		f.descriptor.users++
		c.out.spans = append(c.out.spans, span{len(c.out.bytes), f.descriptor, offset, offset, length})
		c.out.written += length
	}
}

// Full reports that enough output is waiting. A handler with more to write should
// return from Serve, and go on when it is called again.
func (c *Conn) Full() bool {
	o := &c.out
	return len(o.spans) > 0 || len(o.bytes) >= batchSize || len(o.bytes) > 0 && c.loop.buffers.lentBytes > tightMemory
}

// Written returns how many bytes the handler has added to the output in all.
func (c *Conn) Written() int64 { return c.out.written }

// Sent returns how many of those the socket has taken. If the connection broke,
// it leaves out what the kernel never sent.
func (c *Conn) Sent() int64 { return c.out.sent - c.out.lost }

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
	case o.taken < end:
		if n := c.allowance(int64(end-o.taken), false); n > 0 {
			o.op.Buf = o.bytes[o.taken:][:n]
			c.submitOutgoing(aio.Send, flags)
		}
	case o.blocked:
		c.submitOutgoing(aio.Writable, 0)
	case !c.bulkLink.Queued():
		c.loop.bulk.Push(&c.bulkLink, c)
	}
}

func (c *Conn) submitOutgoing(kind aio.Kind, flags aio.Flags) {
	c.out.op.Kind, c.out.op.Flags, c.out.inFlight = kind, flags, true
	c.loop.submit(&c.out.op)
}

// sending is a Conn as the owner of its outgoing operation.
type sending Conn

func (s *sending) Complete(op *aio.Op) {
	c, o := (*Conn)(s), &s.out
	o.inFlight = false
	o.sent += int64(op.N)
	if op.N > 0 {
		c.clock.progressed = c.loop.now
	}
	switch {
	case op.Kind == aio.Close:
		c.vacate()
		return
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
	case o.stream != nil:
		c.advanceSpan(op.N, len(op.Buf), o.stream.chunks.First().way)
	default:
		c.member.spend(op.N, false)
		o.taken += op.N
		c.loop.work.bytes[fromOutput] += uint64(op.N)
	}
	op.Buf, op.Lane = nil, nil
	if c.phase < joining && !o.pending() {
		c.dropOutput()
		c.unseen = true
	}
	c.advance()
}

// advanceSpan records that the socket took n of the `offered` bytes of the current span.
func (c *Conn) advanceSpan(n, offered int, how way) {
	o := &c.out
	c.loop.work.bytes[how] += uint64(n)
	s := o.span()
	o.blocked = n < offered
	s.offset += int64(n)
	c.member.spend(n, true)
	if o.stream != nil {
		o.stream.sent(n)
	}
	if s.length -= int64(n); s.length == 0 {
		c.endStream()
		s.file.release()
		o.done++
	}
}

func (c *Conn) endStream() {
	if c.out.stream != nil {
		c.out.stream.close()
	}
}

func (c *Conn) dropOutput() {
	o := &c.out
	c.endStream()
	for _, s := range o.spans[o.done:] {
		s.file.release()
	}
	c.loop.buffers.put(o.bytes)
	o.bytes, o.taken, o.spans, o.done = nil, 0, o.spans[:0], 0
}
