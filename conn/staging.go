package conn

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/disk"
	"github.com/ringserve/ringserve/internal/aio"
)

const (
	firstReadSize = 256 << 10

	// lease is how long a client may keep a pool buffer that others are waiting for.
	// What it has not taken by then is dropped, and read again later.
	lease = 100 * time.Millisecond
)

// A staging takes one chunk of a span through the disk pool. Its sends never
// wait, because a send in flight would pin the buffer to a client that has stalled.
type staging struct {
	conn      *Conn
	waker     Waker
	request   disk.Request
	read      aio.Op
	step      stagingStep
	way       way
	reopening *reopening
	skew      int // How far before the span a direct read starts.
	unsent    []byte
	lease     timer
	overdue   bool // The client has outlasted a lease.
}

type stagingStep uint8

const (
	queued  stagingStep = iota
	reading             // Or opening the file for a direct read.
	holding
)

// stage starts on the next chunk. The socket has room, so a client that has
// stopped reading costs the disk nothing.
func (c *Conn) stage(how way) {
	l := c.loop
	s := l.stagings.Get()
	l.staged++
	c.out.staging = s
	c.out.readSize = max(c.out.readSize, firstReadSize)
	s.conn, s.waker, s.way, s.overdue, s.lease.Value = c, c.Waker(), how, false, s

	if file := c.out.span().file; how == byDirect && file.direct == directUntried && l.files.room() > 0 {
		s.step, s.reopening = reading, file.reopening()
		s.read = aio.Op{Owner: s, Kind: aio.Call, Func: s.reopening.run, Lane: file.device.Lookups}
		l.submit(&s.read)
	} else {
		s.ask()
	}
}

func (s *staging) ask() {
	c, l := s.conn, s.conn.loop
	next := c.out.span()
	size := int(min(next.length, int64(min(c.out.readSize, l.server.config.Tuning.ChunkSize))))
	if s.way == byDirect && next.file.direct != directOpen {
		s.way = byCopy
	}
	if s.skew = 0; s.way == byDirect {
		s.skew = int(next.offset % directAlignment)
		size = min((s.skew+size+directAlignment-1)&^(directAlignment-1), disk.MaxRead)
	}
	s.step = queued
	s.request.Device, s.request.Size, s.request.Waker = next.file.device.ID, size, &s.waker
	l.server.disk.Ask(&s.request)
}

func (s *staging) advance() {
	c := s.conn
	switch s.step {
	case queued:
		if buffer := c.loop.server.disk.Buffer(&s.request); buffer != nil {
			s.startRead(buffer)
		}
	case reading:
	case holding:
		kind := aio.Send
		if s.way == byZeroCopy {
			kind = aio.SendZeroCopy
		}
		c.out.op.Buf = s.unsent
		c.submitOutgoing(kind, aio.NoWait)
	}
}

func (s *staging) startRead(buffer []byte) {
	l, next := s.conn.loop, s.conn.out.span()
	file := next.file
	s.read = aio.Op{Owner: s, Kind: aio.Read, Offset: next.offset - int64(s.skew), Buf: buffer, Lane: file.device.Reads}
	switch {
	case s.way == byDirect:
		s.read.File = file.directFD
	case l.residency(file, next.offset, len(buffer)) == aio.Resident:
		s.read.File, s.read.Lane = file.fd, nil
	default:
		s.read.File = file.forReading()
	}
	s.step = reading
	l.submit(&s.read)
}

// Complete takes the result of a read, or of opening the file for one.
func (s *staging) Complete(op *aio.Op) {
	c, l := s.conn, s.conn.loop
	next := c.out.span()
	s.step = holding
	if op.Kind == aio.Call {
		next.file.reopened(s.reopening)
	}
	switch {
	case c.phase == joining:
	case op.Kind == aio.Call:
		s.ask()
	case op.Err == unix.EINVAL && s.way == byDirect:
		next.file.direct = directUseless
		s.release()
	case op.N <= s.skew:
		c.fileFailed(op.Err)
	default:
		l.server.disk.ReadDone(&s.request)
		s.unsent = op.Buf[s.skew:min(int64(op.N), int64(s.skew)+next.length)]
		l.timers.Set(&s.lease, l.now+lease)
	}
	c.advance()
}

func (s *staging) sent(n int) {
	c := s.conn
	c.advanceSpan(n, len(s.unsent), s.way)
	if s.unsent = s.unsent[n:]; len(s.unsent) == 0 {
		if !s.overdue {
			c.out.readSize = min(2*c.out.readSize, disk.MaxRead)
		}
		s.release()
	}
}

// expire ends a lease.
func (s *staging) expire() {
	c, l := s.conn, s.conn.loop
	if !s.overdue {
		s.overdue = true
		c.out.readSize /= 2
	}
	if l.server.disk.Starved() && c.out.blocked {
		s.release()
	} else {
		l.timers.Set(&s.lease, l.now+lease)
	}
}

func (s *staging) release() {
	l := s.conn.loop
	l.timers.Stop(&s.lease)
	l.server.disk.Release(&s.request)
	s.conn.out.staging = nil
	l.staged--
	l.stagings.Put(s)
}
