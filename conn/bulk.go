package conn

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/beneath"
	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// turnBudget is what a loop sends of all spans before it looks for other work.
	// It bounds how long a small request waits, however many downloads there are.
	turnBudget = 2 << 20

	// slowSend is longer than any chunk takes from memory.
	slowSend = 20 * time.Millisecond

	maxDistrust = 16
)

// distrust keeps a transfer that has missed the cache from trying it at every
// chunk, for an unprivileged try costs the disk a read.
type distrust struct{ chunksLeft, chunks uint8 }

func (d *distrust) missed() {
	d.chunks = min(max(2*d.chunks, 1), maxDistrust)
	d.chunksLeft = d.chunks
}

func (d *distrust) holds() bool {
	if d.chunksLeft == 0 {
		return false
	}
	d.chunksLeft--
	return true
}

// sendBulk gives the connections that have a span to send their turns.
func (l *loop) sendBulk() {
	for budget := turnBudget; budget > 0 && l.bulk.Len() > 0; {
		budget -= l.bulk.Pop().sendChunk()
	}
}

// sendChunk returns how many bytes the loop itself will handle.
func (c *Conn) sendChunk() int {
	s, op, tuning := c.out.span(), &c.out.op, &c.loop.server.config.Tuning
	op.File, op.Offset, op.Length = s.file.fd, s.offset, int(min(s.length, int64(tuning.ChunkSize)))
	residency := c.loop.residency(s.file, op.Offset, op.Length)

	kind, flags := aio.SendFile, aio.Flags(0)
	switch tuning.Body {
	case BodyAuto:
		if residency == aio.Absent || residency == aio.Unknown && c.out.distrust.holds() {
			c.stage(byCopy)
			return 0
		}
		if residency == aio.Unknown {
			flags = aio.IfResident
		}
	case BodySendfile:
	case BodySplice:
		kind = aio.Splice
	case BodyCopy, BodyDirect, BodyZeroCopy:
		c.stage(pooledWays[tuning.Body])
		return 0
	}
	if residency != aio.Resident {
		op.Lane = s.file.device.Sends
		c.submitOutgoing(kind, flags)
		return 0
	}
	c.submitOutgoing(kind, flags)
	return op.Length
}

var pooledWays = map[Body]way{BodyCopy: byCopy, BodyDirect: byDirect, BodyZeroCopy: byZeroCopy}

// residency is Resident only where it is certain that reading the span cannot wait.
func (l *loop) residency(file *descriptor, offset int64, length int) aio.Residency {
	switch file.class {
	case beneath.Memory:
		return aio.Resident
	case beneath.Local:
		return l.engine.Residency(file.fd, offset, length)
	default:
		return aio.Unknown
	}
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
		how := bySendfile
		if op.Kind == aio.Splice {
			how = bySplice
		}
		c.advanceSpan(op.N, op.Length, how)
	case unix.EPIPE, unix.ECONNRESET, unix.ETIMEDOUT, unix.ENOTCONN, unix.EHOSTUNREACH, unix.ENETUNREACH:
		c.fail()
	default:
		// Not cached, or a file that cannot be sent this way, or an error that may be
		// the file's or the socket's. A read and a send will tell which.
		c.out.distrust.missed()
		c.stage(byCopy)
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
