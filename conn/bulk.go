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

	shortSpan = 128 << 10

	// slowSend is longer than any chunk takes from memory.
	slowSend = 20 * time.Millisecond
)

// A route is a way to send the next part of a span.
type route uint8

const (
	onLoop  route = iota // Certainly cached, so sending it cannot wait.
	inLane               // Perhaps cached: tried where waiting does no harm.
	viaPool              // Not cached: read when the scheduler says, then sent.
)

// sendBulk gives the connections that have a span to send their turns.
func (l *loop) sendBulk() {
	for budget := turnBudget; budget > 0 && l.bulk.Len() > 0; {
		c := l.bulk.Pop()
		budget -= c.sendSpan()
		c.followMeter()
	}
}

// sendSpan returns how many bytes the loop itself will handle.
func (c *Conn) sendSpan() int {
	s, op, tuning := c.out.span(), &c.out.op, &c.loop.server.config.Tuning
	length := min(c.allowance(s.length, true), int64(tuning.ChunkSize))
	if length == 0 {
		return 0
	}
	if c.tls != nil {
		length = min(length, int64(c.sealable()))
	}
	if stream := c.out.stream; stream != nil {
		if stream.chunks.Len() > 0 {
			return stream.send(int(length))
		}
		if window := stream.window(s.offset); window > 0 {
			length = min(length, window)
		}
	}
	if c.holdLastByte() {
		return 0
	}

	op.File, op.Offset, op.Length = s.file.fd, s.offset, int(length)
	kind := aio.SendFile
	if tuning.Body == BodySplice {
		kind = aio.Splice
	}
	switch route := c.routeOf(op.Offset, op.Length); {
	case route == viaPool:
		c.readFromDisk()
	case c.tls != nil:
		return sealCost * c.readSpan(route)
	case route == onLoop:
		c.sendFromCache(kind, 0)
		return op.Length
	case tuning.Body == BodyAuto && c.cheaperToCopy(s):
		return c.readSpan(route)
	default:
		op.Lane = s.file.device.Sends
		c.sendFromCache(kind, c.probeFlags())
	}
	return 0
}

func (c *Conn) sendFromCache(kind aio.Kind, flags aio.Flags) {
	c.deepen()
	c.out.op.Length = c.out.span().withoutLastByte(c.out.op.Length)
	c.submitOutgoing(kind, flags)
}

// probeFlags returns the flags for an operation in a lane, on a span that may not be cached.
func (c *Conn) probeFlags() aio.Flags {
	if c.loop.server.config.Tuning.Body == BodyAuto {
		return aio.IfResident
	}
	return 0
}

// cheaperToCopy reports whether a span is so short that the trip to a lane would
// cost more than a copy. A read on the loop can be told not to wait; sendfile cannot.
func (c *Conn) cheaperToCopy(s *span) bool {
	return (s.isShort() || s.length == 1) && s.file.class == beneath.Local && c.loop.buffers.lentBytes < tightMemory
}

// readSpan reads the part of the span that the operation names from the page cache.
func (c *Conn) readSpan(how route) int {
	op, file := &c.out.op, c.out.span().file
	op.Buf = c.loop.buffers.get(op.Length)[:op.Length]
	var flags aio.Flags
	switch {
	case how == onLoop:
	case file.class == beneath.Local:
		op.File, flags = file.forReading(), aio.NoWait
	default:
		op.File, op.Lane, flags = file.forReading(), file.device.Sends, c.probeFlags()
	}
	c.out.readBegan = c.loop.now
	c.submitOutgoing(aio.Read, flags)
	return op.Length
}

func (c *Conn) spanRead(op *aio.Op) {
	defer c.loop.buffers.put(op.Buf[:0])
	switch {
	case c.phase == joining:
	case op.N == 0 && op.Flags&(aio.NoWait|aio.IfResident) != 0:
		// Probably not cached. If the file has ended or cannot be read, a plain read will say so.
		c.stream().missed()
		c.readFromDisk()
	case op.N == 0:
		c.fileFailed(op.Err)
	default:
		if op.Lane != nil && c.loop.now-c.out.readBegan > slowSend {
			c.stream().missed()
		}
		c.sealSpan(op.Buf[:op.N], byCopy)
	}
}

func (c *Conn) sealSpan(data []byte, how way) {
	c.seal(data)
	c.advanceSpan(len(data), len(data), how)
	c.out.blocked = c.tls != nil && len(data) < sealBatch // It has probably used up the room.
}

// routeOf chooses for part of the current span.
func (c *Conn) routeOf(offset int64, length int) route {
	l, stream := c.loop, c.out.stream
	body := l.server.config.Tuning.Body
	if body == BodyCopy || body == BodyDirect || body == BodyZeroCopy {
		return viaPool
	}
	switch residency := l.residency(c.out.span().file, offset, length); {
	case residency == aio.Resident:
		return onLoop
	case body != BodyAuto:
		return inLane
	case residency == aio.Absent, stream != nil && stream.distrust > 0 && stream.window(offset) == 0:
		return viaPool
	}
	return inLane
}

// residency is Resident only where it is certain that reading cannot wait.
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
		how := bySendfile
		if op.Kind == aio.Splice {
			how = bySplice
		}
		spans := c.out.done
		c.advanceSpan(op.N, op.Length, how)
		if op.Flags&aio.IfResident != 0 && op.Took > slowSend && c.out.done == spans {
			c.stream().missed() // The one page that was tried was cached, and the rest were not.
		}
	case unix.EPIPE, unix.ECONNRESET, unix.ETIMEDOUT, unix.ENOTCONN, unix.EHOSTUNREACH, unix.ENETUNREACH:
		c.fail()
	default:
		// Not cached, or a file that cannot be sent this way, or an error that may be
		// the file's or the socket's. A read and a send will tell which.
		c.stream().missed()
		c.readFromDisk()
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
