package conn

import (
	"time"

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

	// Some output passes through a buffer of its own, ahead of all the rest:
	// ciphertext, and spans that are cheaper to copy than to send from the file.
	sealed  []byte
	leaving []byte // What sealed was when its send began.
	left    int    // How many of leaving the socket has.

	readBegan time.Duration
	stream    *stream // Set once the current span has missed the page cache.
	socketQueue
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

func (o *output) pending() bool {
	return o.taken < len(o.bytes) || o.done < len(o.spans) || o.sealed != nil || o.leaving != nil
}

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

func (c *Conn) advanceBytes(n int) {
	c.member.spend(n, false)
	c.out.taken += n
	c.loop.work.bytes[fromOutput] += uint64(n)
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
		c.uncork()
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
	c.loop.buffers.put(o.sealed)
	c.loop.buffers.put(o.leaving)
	o.sealed, o.leaving, o.left = nil, nil, 0
	o.bytes, o.taken, o.spans, o.done = nil, 0, o.spans[:0], 0
}
