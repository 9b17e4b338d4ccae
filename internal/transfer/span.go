package transfer

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

const (
	// shortSpan is the longest span for which a copy costs less than a trip to a lane.
	shortSpan = 128 << 10

	// slowSend is longer than any chunk takes from memory.
	slowSend = 20 * time.Millisecond
)

// A span is the part of a large file that a transfer is sending.
type span struct {
	file           *files.Descriptor
	start          int64
	offset, length int64 // What is left.
	flushed        bool  // The sink has been asked to flush before the last byte.

	read   *cacheRead // The next bytes, if they are being copied from the page cache.
	stream *stream    // Set once the span has missed the page cache.
}

// isShort reports whether the whole span, with what has been sent of it, is at most shortSpan.
func (s *span) isShort() bool { return s.offset+s.length-s.start <= shortSpan }

// A route is where the next bytes of a span come from.
type route uint8

const (
	onLoop  route = iota // They are certainly cached, so sending them cannot wait.
	inLane               // They are perhaps cached, and are tried where waiting does no harm.
	viaPool              // They are not cached, and are read when the scheduler says.
)

// nextOfSpan returns a piece of the span, or starts what will lead to one.
func (t *Transfer) nextOfSpan(limit int) Piece {
	s, m := &t.span, t.manager
	if s.read != nil {
		return bytesPiece(Copy, s.read.unsent, limit)
	}
	if s.stream != nil && s.stream.awaitsRead() {
		return Piece{}
	}
	if !t.hasTurn {
		if !t.turnLink.Queued() {
			m.awaitingTurn.Push(&t.turnLink, t)
		}
		return Piece{}
	}
	t.hasTurn = false

	length, cost := int(min(int64(limit), int64(m.config.ChunkSize), s.length)), 1
	if !t.sink.TakesFiles() {
		length, cost = min(length, t.sink.Room()), copyCost
	}
	piece, loopBytes := t.routeSpan(length)
	m.budget -= cost * loopBytes
	return piece
}

// routeSpan chooses the way for at most length bytes. It also returns how many bytes the loop's own thread will handle.
func (t *Transfer) routeSpan(length int) (_ Piece, loopBytes int) {
	s := &t.span
	if s.stream != nil {
		if s.stream.chunks.Len() > 0 {
			piece := s.stream.piece(length)
			return piece, piece.Length
		}
		if window := s.stream.window(s.offset); window > 0 {
			length = int(min(int64(length), window))
		}
	}
	if t.holdsLastByte() && s.length == 1 && !s.flushed {
		s.flushed = true
		return Piece{Flush: true}, 0
	}

	switch route := t.routeOf(s.offset, length); {
	case route == viaPool:
		t.readFromDisk()
		return Piece{}, 0
	case !t.sink.TakesFiles(), route == inLane && t.cheaperToCopy():
		t.readFromCache(route, length)
		return Piece{}, length
	case route == onLoop:
		return t.filePiece(length), length
	default:
		piece := t.filePiece(length)
		piece.Lane, piece.Flags = s.file.Device.Sends, t.probeFlags()
		return piece, 0
	}
}

// holdsLastByte reports whether the span's last byte waits until the sink has transmitted the rest.
//
// sendfile queues the page cache's own pages, and truncating a file zeroes the rest of the page
// that it cuts. If the socket already had the whole span, the client would get those zeros in a
// response of the right length. If the file has shrunk by the time of the last byte, reading
// that byte fails and the response ends short. For a short span the second send would cost too much.
func (t *Transfer) holdsLastByte() bool { return t.sink.TakesFiles() && !t.span.isShort() }

func (t *Transfer) filePiece(length int) Piece {
	s := &t.span
	piece := Piece{Way: Sendfile, Length: length, File: s.file.FD, Offset: s.offset}
	if t.manager.config.Way == Splice {
		piece.Way = Splice
	}
	if t.holdsLastByte() && s.length > 1 {
		piece.Length = int(min(int64(length), s.length-1))
	}
	if s.stream == nil && !t.ticket.Limited() {
		piece.Cached = s.length
	}
	return piece
}

// probeFlags returns the flags for an operation in a lane, on a span that may not be cached.
func (t *Transfer) probeFlags() aio.Flags {
	if t.manager.config.Way == Automatic {
		return aio.IfResident
	}
	return 0
}

// cheaperToCopy reports whether a span is so short that the trip to a lane would
// cost more than a copy. A read on the loop can be told not to wait, and sendfile cannot.
func (t *Transfer) cheaperToCopy() bool {
	s, m := &t.span, t.manager
	return m.config.Way == Automatic && (s.isShort() || s.length == 1) && s.file.Class == beneath.Local && !m.Loop.Buffers.Tight()
}

// routeOf chooses for part of the span.
func (t *Transfer) routeOf(offset int64, length int) route {
	forced, stream := t.manager.config.Way, t.span.stream
	if forced >= Copy {
		return viaPool
	}
	switch residency := t.span.file.Residency(offset, length); {
	case residency == aio.Resident:
		return onLoop
	case forced != Automatic:
		return inLane
	case residency == aio.Absent, stream != nil && stream.skipCacheChunks > 0 && stream.window(offset) == 0:
		return viaPool
	}
	return inLane
}

// AdvanceFile is Advance for a piece that is a span, with the result of the sink's operation.
// The sink deals itself with the errors that can only be its own, and with EAGAIN.
func (t *Transfer) AdvanceFile(n int, errno unix.Errno, took time.Duration) {
	probed, more := t.lent.Flags&aio.IfResident != 0, int64(n) < t.span.length
	t.Advance(n)
	switch {
	case errno != 0:
		// The span is not cached, or cannot be sent this way, or the error may be
		// either the file's or the sink's. A read and a send will tell which.
		t.missedCache()
		t.readFromDisk()
	case n == 0:
		t.fileFailed(0)
	case probed && took > slowSend && more:
		t.missedCache() // The one page that was tried was cached, and the rest were not.
	}
}

func (t *Transfer) advanceSpan(n int, sinkFull bool) {
	s := &t.span
	s.offset += int64(n)
	s.length -= int64(n)
	if r := s.read; r != nil && !r.inFlight {
		r.unsent = r.unsent[n:]
		if sinkFull || len(r.unsent) == 0 {
			t.dropCacheRead()
		}
	}
	if s.stream != nil && n > 0 {
		s.stream.sent(n)
	}
	if s.length == 0 {
		t.endSpan()
	}
}

// stopReading drops every read except that of a piece which the sink still has. Otherwise a
// read that is granted and never started would take a place in the disk's queue until Close.
func (t *Transfer) stopReading() {
	inUse := t.lent.Length > 0
	if !inUse {
		t.dropCacheRead()
	}
	if s := t.span.stream; s != nil && inUse {
		s.dropReadAhead()
	} else if s != nil {
		s.dropChunks()
	}
}

func (t *Transfer) endSpan() {
	s := &t.span
	if s.file == nil {
		return
	}
	t.dropCacheRead()
	if s.stream != nil {
		s.stream.close()
	}
	s.file.Release()
	*s = span{}
}

// fileFailed ends a transfer whose span cannot be completed. Zero means that the file ended.
func (t *Transfer) fileFailed(errno unix.Errno) {
	log, s := t.manager.Loop.Log, &t.span
	if errno == 0 {
		log.Warn("file shrank while it was being sent", "file", string(s.file.Name), "offset", s.offset)
	} else {
		log.Error("cannot read file", "file", string(s.file.Name), "offset", s.offset, "error", errno)
	}
	t.err = ErrFile
}
