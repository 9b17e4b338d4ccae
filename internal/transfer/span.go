package transfer

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/files"
)

// A span is the part of a large file that a transfer is sending.
type span struct {
	file           *files.Descriptor
	start          int64
	offset, length int64 // What is left.
	flushed        bool  // The sink has been asked to flush before the last byte.

	isFragment bool      // It is a short range of a much larger file.
	bypass     bool      // It is a fragment that does not try the page cache.
	cachedRun  files.Run // What it has just sent from the page cache.

	observer Observer // It may be nil.
	unsent   bool     // It is read only for the observer.

	read   *cacheRead // The next bytes, if they are being copied from the page cache.
	stream *stream    // Set once the span has missed the page cache.
}

// isShort reports whether the whole span, with what has been sent of it, is at most shortSpan.
func (s *span) isShort() bool { return s.offset+s.length-s.start <= shortSpan }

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
	switch {
	case s.unsent:
		cost = copyCost
	case !t.sink.TakesFiles():
		length, cost = min(length, t.sink.Room()), copyCost
	case s.observer != nil: // A socket takes more than it can transmit at once.
		length, cost = min(length, max(t.sink.Room(), shortSpan)), copyCost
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
		} else {
			length = min(length, s.stream.chunkLength(s.offset))
		}
	}
	if t.holdsLastByte() && s.length == 1 && !s.flushed {
		s.flushed = true
		return Piece{Flush: true}, 0
	}

	route, length := t.routeOf(s.offset, length)
	switch {
	case route == viaPool:
		t.readFromDisk()
		return Piece{}, 0
	case !t.sendsFiles(), route != onLoop && t.cheaperToCopy(route, length):
		t.readFromCache(route, length)
		return Piece{}, length
	case route == onLoop:
		return t.filePiece(length), length
	case route == probeOnLoop:
		piece := t.filePiece(length)
		piece.Flags = aio.IfResident
		return piece, length
	case t.follow():
		return Piece{}, 0
	default:
		t.lead()
		piece := t.filePiece(length)
		piece.Lane = s.file.Device.Sends
		piece.Flags, piece.Probes = t.laneProbe()
		return piece, 0
	}
}

// holdsLastByte reports whether the span's last byte waits until the sink has transmitted the rest.
//
// sendfile queues the page cache's own pages, and truncating a file zeroes the rest of the page
// that it cuts. If the socket already had the whole span, the client would get those zeros in a
// response of the right length. If the file has shrunk by the time of the last byte, reading
// that byte fails and the response ends short.
// A span that the sink will transmit at once needs no wait, and so no second send.
func (t *Transfer) holdsLastByte() bool {
	s := &t.span
	return t.sendsFiles() && !s.isShort() && (s.offset > s.start || s.length > int64(t.sink.Room()))
}

func (t *Transfer) filePiece(length int) Piece {
	s := &t.span
	piece := Piece{Way: Sendfile, Length: length, File: s.file.FD, Offset: s.offset}
	if t.manager.config.Way == Splice {
		piece.Way = Splice
	}
	if t.holdsLastByte() && s.length > 1 {
		piece.Length = int(min(int64(length), s.length-1))
	}
	if (s.stream == nil || s.stream.staysCached) && !t.ticket.MayBeSlowed() {
		piece.Cached = s.length
	}
	return piece
}

// AdvanceFile is Advance for a piece that is a span, with the result of the sink's operation.
// The sink deals itself with the errors that can only be its own, and with EAGAIN.
func (t *Transfer) AdvanceFile(n int, errno unix.Errno, took time.Duration) {
	probed, more := t.lent.Flags&aio.IfResident != 0, int64(n) < t.span.length
	if m := t.manager; probed && t.lent.Lane == nil && (errno == unix.ENODATA || took > slowSend) {
		m.laneOnlyUntil = m.Loop.Now + laneOnlyFor
	}
	t.Advance(n)
	switch {
	case errno != 0:
		// The span is not cached, or cannot be sent this way, or the error may be
		// either the file's or the sink's. A read and a send will tell which.
		t.missedCache()
		t.span.stream.mustRead = errno != unix.ENODATA
		t.readFromDisk()
	case n == 0:
		t.fileFailed(0)
	case probed && took > slowSend && more:
		t.missedCache() // The one page that was tried was cached, and the rest were not.
	}
}

func (t *Transfer) advanceSpan(way Way, n int, sinkFull bool) {
	s := &t.span
	if n > 0 && (way == Sendfile || s.read != nil) {
		s.file.NoteCached(&s.cachedRun, s.offset, s.offset+int64(n))
	}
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
		if hit := s.stream == nil; s.isFragment && (hit || !s.bypass) {
			s.file.NoteFragment(hit)
		}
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
