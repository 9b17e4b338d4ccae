package transfer

import (
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// lease is how long a client may keep pool buffers that others are waiting for.
	// What it has not taken by then is dropped, and read again later.
	lease = 100 * time.Millisecond

	// pausedLease is how long a paused transfer keeps pool buffers that nobody is waiting for.
	// It is longer than a round trip, for which a client's window may be closed again and again.
	pausedLease = 500 * time.Millisecond

	// windowTime is how long a slow client's read should last it.
	windowTime = 8 * time.Second

	// fastBytes is how much a client must take quickly to count as fast. It is more
	// than a socket's buffers take from a client that is slow.
	fastBytes = 1 << 20

	// readAhead is how many chunks a fast client may have on their way, so that the
	// disk works while it receives. They wait for its turn like any others.
	readAhead = 4

	// After a miss, this many chunks are read without trying the cache, because for an
	// unprivileged user each try costs the disk a read.
	skipCacheOneOff  = 16
	skipCachePopular = 4
)

// A stream takes a span through the disk scheduler. It begins at the span's first miss.
// A sink must not wait while it holds one of the stream's pieces, or a stalled client would pin a pool buffer.
type stream struct {
	transfer *Transfer
	manager  *Manager
	file     *files.Descriptor
	waker    loop.Waker
	reader   disk.Reader

	chunks fifo.Queue[*chunk] // In order. The first holds the span's next byte.
	next   int64              // Where the last of them ends, once it is granted.
	asking *chunk             // The one that waits for its turn.
	lease  loop.Timer

	// These describe the latest read that reached the front. How fast it is taken tells the client's pace.
	from, to          int64
	since             time.Duration
	cached            bool // It went through the page cache, so the rest can be sent from there.
	evictedBeforeSend bool // The read before it had left the cache before it was sent.

	pace            disk.Pace
	takenFast       int64 // Bytes taken at a fast pace since the client was last slow.
	size            int   // What lasts a slow client windowTime.
	skipCacheChunks int
	mustRead        bool          // Sending from the page cache has failed, for another reason than a miss.
	staysCached     bool          // The last read that it was granted was for the page cache to keep.
	keptRun         files.Run     // What it has read into the page cache, to stay there.
	lastActive      time.Duration // When it last started a read or had bytes taken.

	// This is what it has brought into the page cache, and nobody else wants.
	evictFrom, evictTo int64
}

// ensureStream returns the span's stream, which it begins if need be.
func (t *Transfer) ensureStream() *stream {
	span, m := &t.span, t.manager
	if span.stream != nil {
		return span.stream
	}
	s := m.spareStreams.Get()
	*s = stream{transfer: t, manager: m, file: span.file, waker: t.task.Waker(), size: disk.MaxRead, lastActive: m.Loop.Now}
	s.lease.Value = s
	s.reader = disk.Reader{
		Client: t.seat.Client(), Network: t.seat.Network(), Waker: &s.waker,
		File: span.file.ID, FileSize: span.file.Size, Start: span.start, End: span.offset + span.length, Bypass: span.bypass,
	}
	m.config.Disk.Join(&s.reader, m.Loop.Now)
	span.stream = s
	return s
}

// missedCache records that sending from the page cache did not work.
func (t *Transfer) missedCache() {
	t.ensureStream().skipCacheChunks = skipCacheOneOff
	if s := &t.span; s.file.RecentlyCached(s.offset, 1) > 0 {
		s.file.ForgetCached()
	}
}

// readFromDisk asks for the span's next bytes. It is called only while the sink has
// room, so a client that has stopped reading costs the disk nothing.
func (t *Transfer) readFromDisk() {
	s := t.ensureStream()
	s.evictedBeforeSend = s.window(t.span.offset) > 0
	if t.ticket.Queued() {
		s.pace, s.size = disk.Slow, disk.Unit
	}
	s.ask(t.span.offset)
	s.startReads()
}

func (s *stream) ask(offset int64) {
	size := min(s.size, s.manager.config.ChunkSize)
	s.asking = s.newChunk(offset, min(s.reader.End-offset, int64(size)))
	s.chunks.Push(&s.asking.link, s.asking)
}

// startReads starts those that have been granted, and asks ahead for a fast client.
func (s *stream) startReads() {
	for {
		if k := s.asking; k != nil {
			if !k.request.Granted() {
				return
			}
			s.staysCached = k.request.Keep
			if s.becameCached(k) {
				s.asking = nil
				k.link.Leave()
				k.release()
				s.waker.Wake()
				return
			}
			k.start()
			if !s.transfer.span.isShort() && k.keep {
				s.file.NoteWanted(k.offset, k.end)
			}
			now := s.manager.Loop.Now
			s.asking, s.next, s.lastActive, s.transfer.waitedUntil = nil, k.end, now, now
			s.skipCacheChunks--
			if k.keep {
				s.skipCacheChunks = min(s.skipCacheChunks, skipCachePopular)
			}
		}
		if s.pace != disk.Fast || s.transfer.paused || s.chunks.Len() == 0 || s.chunks.Len() == readAhead || s.next >= s.reader.End {
			return
		}
		if route, _ := s.transfer.routeOf(s.next, s.chunkLength(s.next)); route != viaPool {
			return
		}
		s.ask(s.next)
	}
}

// chunkLength returns how many bytes from offset are checked for being cached. If startReads checked
// more than becameCached, it would ask for ever for a chunk that is then dropped.
// It stops at a multiple of MaxRead, as the reads of a crowd do.
func (s *stream) chunkLength(offset int64) int {
	return int(min(s.reader.End-offset, int64(s.manager.config.ChunkSize), disk.MaxRead-offset%disk.MaxRead))
}

// becameCached reports whether another transfer has read a chunk's bytes into the page cache while the chunk was queued.
func (s *stream) becameCached(k *chunk) bool {
	if s.mustRead || s.manager.config.Way != Automatic || !k.request.Keep {
		return false
	}
	length := s.chunkLength(k.offset)
	return s.file.RecentlyCached(k.offset, length) > 0 || s.file.Residency(k.offset, length) == aio.Resident
}

// awaitsRead reports whether the span's next byte has been asked for, and has not come.
func (s *stream) awaitsRead() bool { return s.chunks.Len() > 0 && s.chunks.First().step != holding }

// awaitsWorkingDisk reports whether the stream only waits for its turn, on a disk that completes reads.
func (s *stream) awaitsWorkingDisk() bool {
	t := s.transfer
	if s.asking == nil || s.asking != s.chunks.First() || !s.manager.config.Disk.Moving(&s.asking.request, s.lastActive) {
		return false
	}
	s.lastActive, t.waitedUntil = s.manager.Loop.Now, s.manager.Loop.Now
	return true
}

// piece returns up to limit bytes of the first chunk, which has been read.
func (s *stream) piece(limit int) Piece {
	k := s.chunks.First()
	if len(k.unsent) == 0 {
		s.transfer.fileFailed(k.op.Err)
	}
	return bytesPiece(k.way, k.unsent, limit)
}

// AvoidZeroCopy is for a sink that could not send a ZeroCopy piece as such. It is offered again as a Copy.
func (t *Transfer) AvoidZeroCopy() {
	t.span.stream.chunks.First().way = Copy
	t.Advance(0)
}

// arrived is told of each chunk that has been read.
func (s *stream) arrived(k *chunk) {
	if k.keep && k.way.fillsCache() {
		s.file.NoteCached(&s.keptRun, k.offset, k.offset+int64(len(k.unsent)))
	}
	if !k.keep && k.way.fillsCache() {
		if s.evictFrom == s.evictTo {
			s.evictFrom = k.op.Offset
		}
		s.evictFrom, s.evictTo = min(s.evictFrom, k.op.Offset), max(s.evictTo, k.end)
	}
	if k == s.chunks.First() {
		s.startLease(k)
	}
}

// startLease starts the clock on a chunk that is now the client's to take.
func (s *stream) startLease(k *chunk) {
	l := s.manager.Loop
	s.from, s.to, s.since = k.offset, k.offset+int64(len(k.unsent)), l.Now
	s.cached = k.way == Copy && s.manager.config.Way == Automatic && s.file.Class.CachesReads()
	if s.cached && s.pace == disk.Slow && !s.evictedBeforeSend && len(k.unsent) > 0 {
		s.dropChunks() // A slow client would not take it within the lease.
	} else {
		l.Timers.Set(&s.lease, l.Now+lease)
	}
}

// sent is told of n bytes that the sink has taken, by whatever way.
func (s *stream) sent(n int) {
	l, offset := s.manager.Loop, s.transfer.span.offset
	s.lastActive = l.Now
	if s.from < s.to && offset >= s.to {
		s.updatePace(l.Now - s.since)
		s.evictBefore(s.from) // This read's own pages stay, since the socket still has them.
		s.from = s.to
	}
	if s.chunks.Len() == 0 {
		return
	}
	k := s.chunks.First()
	k.unsent = k.unsent[n:]
	if len(k.unsent) > 0 {
		return
	}
	l.Timers.Stop(&s.lease)
	if offset < k.end { // The read was short, so the chunks after it do not follow on.
		s.dropChunks()
		return
	}
	s.chunks.Pop().release()
	if s.chunks.Len() > 0 && s.chunks.First().step == holding {
		s.startLease(s.chunks.First())
	}
	s.startReads()
}

// updatePace is told how long the client took over the latest read.
func (s *stream) updatePace(took time.Duration) {
	length := s.to - s.from
	size := float64(length) * float64(windowTime) / float64(max(took, time.Millisecond))
	s.size = int(min(max(size, disk.Unit), disk.MaxRead))
	if took > time.Duration(length)*lease/disk.MaxRead+time.Millisecond {
		s.pace, s.takenFast = disk.Slow, 0
		return
	}
	s.takenFast += length
	if s.takenFast >= fastBytes {
		s.pace = disk.Fast
	}
}

// Expire ends a lease, unless the sink is using the buffer or nobody would gain by it.
func (s *stream) Expire() {
	t, l := s.transfer, s.manager.Loop
	s.pace, s.takenFast = disk.Slow, 0
	longPaused := t.paused && l.Now-s.lastActive >= pausedLease
	if t.lent.Length == 0 && (s.cached || longPaused || s.manager.config.Disk.Starved()) {
		s.dropChunks()
		t.task.Run()
	} else {
		l.Timers.Set(&s.lease, l.Now+lease)
	}
}

func (s *stream) dropChunks() {
	s.manager.Loop.Timers.Stop(&s.lease)
	s.asking = nil
	for s.chunks.Len() > 0 {
		s.chunks.Pop().release()
	}
}

// dropReadAhead drops all chunks but the first, and asks for no more.
func (s *stream) dropReadAhead() {
	s.asking, s.pace = nil, disk.Slow
	for k := range s.chunks.All {
		if k != s.chunks.First() {
			k.link.Leave()
			k.release()
		}
	}
}

// window returns how much of what follows offset the stream has just put in the page cache.
func (s *stream) window(offset int64) int64 {
	if !s.cached || offset < s.from {
		return 0
	}
	return max(s.to-offset, 0)
}

// evictBefore drops the stream's pages before end, so that a one-off download does not
// push hot files out of the page cache.
func (s *stream) evictBefore(end int64) {
	end = min(end, s.evictTo)
	if s.evictFrom >= end {
		return
	}
	if !s.manager.config.Disk.Popular(&s.reader) {
		s.file.Evict(s.evictFrom, end)
	}
	s.evictFrom = end
}

func (s *stream) close() {
	m := s.manager
	s.dropChunks()
	s.evictBefore(s.evictTo)
	m.config.Disk.Leave(&s.reader, m.Loop.Now)
	m.spareStreams.Put(s)
}
