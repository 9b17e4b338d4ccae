package conn

import (
	"time"

	"github.com/ringserve/ringserve/conn/internal/disk"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// lease is how long a client may keep pool buffers that others are waiting for.
	// What it has not taken by then is dropped, and read again later.
	lease = 100 * time.Millisecond

	// windowTime is how long a slow client's read should last it.
	windowTime = 8 * time.Second

	// proofOfSpeed is more than a socket's buffers take from a client that is slow.
	proofOfSpeed = 1 << 20

	// readAhead is how many chunks a fast client may have on their way, so that the
	// disk works while it receives. They wait for its turn like any others.
	readAhead = 4

	// After a miss, this many chunks are read without trying the cache: for an
	// unprivileged user each try costs the disk a read.
	distrustOneOff  = 16
	distrustPopular = 1
)

// A stream takes the current span through the disk scheduler. It begins at the
// span's first miss. Its sends never wait, because a send in flight would pin a
// buffer to a client that has stalled.
type stream struct {
	conn   *Conn
	file   *descriptor
	waker  Waker
	reader disk.Reader
	chunks fifo.Queue[*chunk] // In order. The first holds the span's next byte.
	next   int64              // Where the last of them ends, once it is granted.
	asking *chunk             // The one that waits for its turn.
	lease  timer

	// The latest read that reached the front: how fast it goes tells the client's pace.
	from, to int64
	since    time.Duration
	cached   bool // It went through the page cache, so the rest can be sent from there.
	letDown  bool // The one before it was gone from the cache before it was sent.

	pace     disk.Pace
	streak   int64 // Bytes taken at a fast pace since it was last slow.
	size     int   // What lasts a slow client windowTime.
	distrust int

	// What it has brought into the page cache, and nobody else wants.
	borrowedFrom, borrowedTo int64
}

// stream returns the current span's, which it begins if need be.
func (c *Conn) stream() *stream {
	if c.out.stream != nil {
		return c.out.stream
	}
	l, next := c.loop, c.out.span()
	c.giveUpDepth()
	s := l.streams.Get()
	*s = stream{conn: c, file: next.file, waker: c.Waker(), size: disk.MaxRead}
	s.lease.Value = s
	s.reader = disk.Reader{
		Client: l.server.config.Sharing.clientOf(c.client), Waker: &s.waker,
		File: next.file.id, FileSize: next.file.size, Start: next.start, End: next.offset + next.length,
	}
	l.server.disk.Join(&s.reader, l.now)
	c.out.stream = s
	return s
}

// missed records that sending from the page cache did not work.
func (s *stream) missed() {
	s.distrust = distrustOneOff
}

// readFromDisk asks for the span's next bytes. The socket has room, so a client
// that has stopped reading costs the disk nothing.
func (c *Conn) readFromDisk() {
	s, offset := c.stream(), c.out.span().offset
	s.letDown = s.window(offset) > 0
	if c.member != nil && c.member.Queued() {
		s.pace, s.size = disk.Slow, disk.Unit
	}
	s.ask(offset)
	s.advance()
}

func (s *stream) ask(offset int64) {
	l := s.conn.loop
	size := min(s.size, l.server.config.Tuning.ChunkSize)
	s.asking = l.newChunk(s, offset, min(s.reader.End-offset, int64(size)))
	s.chunks.Push(&s.asking.link, s.asking)
}

// advance starts reads that have been granted, and asks ahead for a fast client.
func (s *stream) advance() {
	l := s.conn.loop
	for {
		if k := s.asking; k != nil {
			if !k.start() {
				return
			}
			s.asking, s.next, s.conn.clock.progressed = nil, k.end, l.now
			s.distrust--
			if k.keep {
				s.distrust = min(s.distrust, distrustPopular)
			}
		}
		if s.pace != disk.Fast || s.chunks.Len() == 0 || s.chunks.Len() == readAhead || s.next >= s.reader.End ||
			s.conn.routeOf(s.next, int(min(s.reader.End-s.next, disk.MaxRead))) != viaPool {
			return
		}
		s.ask(s.next)
	}
}

// send offers the socket up to limit bytes of the first chunk, if that has been read.
func (s *stream) send(limit int) int {
	c, k := s.conn, s.chunks.First()
	switch {
	case k.step != holding:
		return 0
	case len(k.unsent) == 0:
		c.fileFailed(k.op.Err)
		c.advance()
		return 0
	case c.tls != nil:
		n := min(len(k.unsent), limit)
		c.sealSpan(k.unsent[:n], k.way)
		c.advance()
		return sealCost * n
	}
	kind := aio.Send
	if k.way == byZeroCopy {
		kind = aio.SendZeroCopy
	}
	c.out.op.Buf = k.unsent[:min(len(k.unsent), limit)]
	c.submitOutgoing(kind, aio.NoWait)
	return len(c.out.op.Buf)
}

// arrived is told of each chunk that has been read.
func (s *stream) arrived(k *chunk) {
	if !k.keep && k.way != byDirect {
		if s.borrowedFrom == s.borrowedTo {
			s.borrowedFrom = k.op.Offset
		}
		s.borrowedFrom, s.borrowedTo = min(s.borrowedFrom, k.op.Offset), max(s.borrowedTo, k.end)
	}
	if k == s.chunks.First() {
		s.front(k)
	}
}

// front starts the clock on a chunk that is now the client's to take.
func (s *stream) front(k *chunk) {
	l := s.conn.loop
	s.from, s.to, s.since = k.offset, k.offset+int64(len(k.unsent)), l.now
	s.cached = k.way == byCopy && l.server.config.Tuning.Body == BodyAuto && s.file.class.CachesReads()
	if s.cached && s.pace == disk.Slow && !s.letDown && len(k.unsent) > 0 {
		s.dropChunks() // It would only outlast its lease.
	} else {
		l.timers.Set(&s.lease, l.now+lease)
	}
}

// sent is told of n bytes that the socket has taken, by whatever way.
func (s *stream) sent(n int) {
	l, offset := s.conn.loop, s.conn.out.span().offset
	if s.from < s.to && offset >= s.to {
		s.judge(l.now - s.since)
		s.giveBack(s.from) // Not this read's own pages, which the socket still has.
		s.from = s.to
	}
	if s.chunks.Len() == 0 {
		return
	}
	k := s.chunks.First()
	if k.unsent = k.unsent[n:]; len(k.unsent) > 0 {
		return
	}
	l.timers.Stop(&s.lease)
	if offset < k.end { // A short read: the chunks after it do not follow on.
		s.dropChunks()
		return
	}
	s.chunks.Pop().release()
	if s.chunks.Len() > 0 && s.chunks.First().step == holding {
		s.front(s.chunks.First())
	}
}

func (s *stream) judge(took time.Duration) {
	size := float64(s.to-s.from) * float64(windowTime) / float64(max(took, time.Millisecond))
	s.size = int(min(max(size, disk.Unit), disk.MaxRead))
	if took > time.Duration(s.to-s.from)*lease/disk.MaxRead+time.Millisecond {
		s.pace, s.streak = disk.Slow, 0
	} else if s.streak += s.to - s.from; s.streak >= proofOfSpeed {
		s.pace = disk.Fast
	}
}

// expire ends a lease.
func (s *stream) expire() {
	c, l := s.conn, s.conn.loop
	s.pace, s.streak = disk.Slow, 0
	sending := c.out.inFlight && c.out.op.Flags&aio.NoWait != 0
	if !sending && (s.cached || l.server.disk.Starved()) {
		s.dropChunks()
		c.advance()
	} else {
		l.timers.Set(&s.lease, l.now+lease)
	}
}

func (s *stream) dropChunks() {
	s.conn.loop.timers.Stop(&s.lease)
	for s.asking = nil; s.chunks.Len() > 0; {
		s.chunks.Pop().release()
	}
}

// window returns how much of what follows offset it has itself just put in the page cache.
func (s *stream) window(offset int64) int64 {
	if !s.cached || offset < s.from {
		return 0
	}
	return max(s.to-offset, 0)
}

// giveBack drops borrowed pages before end, so that a one-off download does not
// push hot files out of the page cache.
func (s *stream) giveBack(end int64) {
	end = min(end, s.borrowedTo)
	if s.borrowedFrom >= end {
		return
	}
	if !s.conn.loop.server.disk.Popular(&s.reader) {
		s.file.evict(s.borrowedFrom, end)
	}
	s.borrowedFrom = end
}

// moving reports whether the stream only awaits its turn on a disk that works.
func (s *stream) moving() bool {
	return s.asking != nil && s.asking == s.chunks.First() && s.conn.loop.server.disk.Moving(&s.asking.request, s.conn.clock.progressed)
}

func (s *stream) close() {
	l := s.conn.loop
	s.dropChunks()
	s.giveBack(s.borrowedTo)
	l.server.disk.Leave(&s.reader, l.now)
	s.conn.out.stream = nil
	l.streams.Put(s)
}
