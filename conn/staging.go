package conn

import (
	"time"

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
	conn    *Conn
	waker   Waker
	request disk.Request
	read    aio.Op
	step    stagingStep
	unsent  []byte
	lease   timer
	overdue bool // The client has outlasted a lease.
}

type stagingStep uint8

const (
	queued stagingStep = iota
	reading
	holding
)

// stage starts on the next chunk. The socket has room, so a client that has
// stopped reading costs the disk nothing.
func (c *Conn) stage(next *span) {
	l := c.loop
	s := l.stagings.Get()
	l.staged++
	c.out.staging = s
	c.out.readSize = max(c.out.readSize, firstReadSize)

	s.conn, s.waker, s.step, s.overdue, s.lease.Value = c, c.Waker(), queued, false, s
	s.request.Device, s.request.Waker = next.file.device.ID, &s.waker
	s.request.Size = int(min(next.length, int64(c.out.readSize)))
	l.server.disk.Ask(&s.request)
}

func (s *staging) advance() {
	c, l := s.conn, s.conn.loop
	switch s.step {
	case queued:
		if buffer := l.server.disk.Buffer(&s.request); buffer != nil {
			next := c.out.span()
			s.step = reading
			s.read = aio.Op{Owner: s, Kind: aio.Read, File: next.file.forReading(), Offset: next.offset, Buf: buffer, Lane: next.file.device.Reads}
			l.submit(&s.read)
		}
	case reading:
	case holding:
		c.out.op.Buf = s.unsent
		c.submitOutgoing(aio.Send, aio.NoWait)
	}
}

// Complete takes the result of the read.
func (s *staging) Complete(op *aio.Op) {
	c, l := s.conn, s.conn.loop
	l.server.disk.ReadDone(&s.request)
	s.step, s.unsent = holding, op.Buf[:op.N]
	l.timers.Set(&s.lease, l.now+lease)
	if op.N == 0 && c.phase < joining {
		c.fileFailed(op.Err)
	}
	c.advance()
}

func (s *staging) sent(n int) {
	c := s.conn
	c.advanceSpan(n, len(s.unsent))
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
