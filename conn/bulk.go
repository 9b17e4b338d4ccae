package conn

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/beneath"
	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// chunkSize is the most that one operation sends of a span.
	chunkSize = 2 << 20

	// turnBudget is what a loop sends of all spans before it looks for other work.
	// It bounds how long a small request waits, however many downloads there are.
	turnBudget = 2 << 20

	// slowSend is longer than any chunk takes from memory.
	slowSend = 20 * time.Millisecond

	maxDistrust = 16
)

// A route is a way to send the next chunk of a span.
type route uint8

const (
	onLoop  route = iota // Certainly cached: sendfile cannot wait.
	inLane               // Probably cached: sendfile, where waiting does no harm.
	viaPool              // Not cached: read when the scheduler says, then send.
)

// distrust keeps a transfer that has missed the cache from trying it at every
// chunk, for an unprivileged try costs the disk a read.
type distrust struct{ chunksLeft, chunks uint8 }

func (d *distrust) missed() {
	d.chunks = min(max(2*d.chunks, 1), maxDistrust)
	d.chunksLeft = d.chunks
}

// sendBulk gives the connections that have a span to send their turns.
func (l *loop) sendBulk() {
	for budget := turnBudget; budget > 0 && l.bulk.Len() > 0; {
		budget -= l.bulk.Pop().sendChunk()
	}
}

// sendChunk returns how many bytes the loop itself will handle.
func (c *Conn) sendChunk() int {
	s, op := c.out.span(), &c.out.op
	op.File, op.Offset, op.Length = s.file.fd, s.offset, int(min(s.length, chunkSize))
	switch c.route(s, op.Length) {
	case onLoop:
		c.submitOutgoing(aio.SendFile, 0)
		return op.Length
	case inLane:
		op.Lane = s.file.device.Sends
		c.submitOutgoing(aio.SendFile, aio.IfResident)
	case viaPool:
		c.stage(s)
	}
	return 0
}

func (c *Conn) route(s *span, length int) route {
	residency := aio.Unknown
	switch s.file.class {
	case beneath.Memory:
		return onLoop
	case beneath.Local:
		residency = c.loop.engine.Residency(s.file.fd, s.offset, length)
	case beneath.Foreign:
	}
	switch d := &c.out.distrust; {
	case residency == aio.Resident:
		return onLoop
	case residency == aio.Absent:
		return viaPool
	case d.chunksLeft > 0:
		d.chunksLeft--
		return viaPool
	}
	return inLane
}

// spanSent takes the result of a SendFile or Splice.
func (c *Conn) spanSent(op *aio.Op) {
	switch op.Err {
	case 0:
		if op.N == 0 {
			c.fileFailed(0)
			return
		}
		if op.Lane != nil && op.Took > slowSend {
			c.out.distrust.missed()
		} else {
			c.out.distrust = distrust{}
		}
		c.advanceSpan(op.N, op.Length)
	case unix.EPIPE, unix.ECONNRESET, unix.ETIMEDOUT, unix.ENOTCONN, unix.EHOSTUNREACH, unix.ENETUNREACH:
		c.fail()
	default:
		// Not cached, or a file that cannot be sent this way, or an error that may be
		// the file's or the socket's. A read and a send will tell which.
		c.out.distrust.missed()
		c.stage(c.out.span())
	}
}

// fileFailed ends a connection whose span cannot be completed. Zero means that the file ended.
func (c *Conn) fileFailed(errno unix.Errno) {
	log, s := c.loop.server.log, c.out.span()
	if errno == 0 {
		log.Warn("file shrank while it was being sent", "file", string(s.file.name), "offset", s.offset)
	} else {
		log.Error("cannot read file", "file", string(s.file.name), "offset", s.offset, "error", errno)
	}
	c.end()
}
