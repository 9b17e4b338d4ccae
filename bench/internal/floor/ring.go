package floor

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/ring"
)

const (
	ringEntries = 4096
	ringBuffers = 4096
)

// User data holds one of these kinds in its upper half, and a descriptor or a buffer id in its lower
// half.
const (
	ignored uint64 = iota << 32
	accepted
	received
	echoed
)

func newRing() (*ring.Ring, error) {
	// A kernel with these flags also has multishot requests and buffer rings.
	return ring.New(ring.Options{
		Entries: ringEntries, CQEntries: 4 * ringEntries,
		Flags: ring.SetupSingleIssuer | ring.SetupDeferTaskrun | ring.SetupSubmitAll,
	})
}

// RingWorks reports whether the floor can use io_uring here.
func RingWorks() bool {
	r, err := newRing()
	if err == nil {
		r.Close()
	}
	return err == nil
}

type ringLoop struct {
	*replier
	ring     *ring.Ring
	buffers  *ring.BufferRing
	listener int
}

func serveRing(listener int, replier *replier) (err error) {
	l := ringLoop{replier: replier, listener: listener}
	l.ring, err = newRing()
	if err != nil {
		return err
	}
	l.buffers, err = l.ring.NewBufferRing(0, ringBuffers, bufferSize)
	if err != nil {
		return err
	}
	_ = l.ring.RegisterRingFD() // This is only an optimisation.
	l.ring.SQE().AcceptMultishot(listener, 0).UserData(accepted)

	// A result leads to two requests at most, so the queue cannot fill.
	results := make([]ring.CQE, ringEntries/4)
	for {
		if err := l.ring.SubmitAndWait(1, -1); err != nil && !errors.Is(err, unix.EBUSY) {
			return err
		}
		for _, c := range results[:l.ring.Reap(results)] {
			l.handle(c)
		}
		l.buffers.Publish()
	}
}

func (l *ringLoop) handle(c ring.CQE) {
	switch subject := uint32(c.UserData); c.UserData - uint64(subject) {
	case accepted:
		if c.Res >= 0 {
			l.accepted(int(c.Res))
			l.receive(int(c.Res))
		}
		if !c.More() {
			l.ring.SQE().AcceptMultishot(l.listener, 0).UserData(accepted)
		}
	case received:
		l.received(int(subject), c)
	case echoed:
		l.buffers.Recycle(uint16(subject))
	}
}

func (l *ringLoop) receive(fd int) {
	if l.Close {
		l.ring.SQE().RecvSelect(fd, 0, 0).UserData(received | uint64(fd))
	} else {
		l.ring.SQE().RecvMultishot(fd, 0, 0).UserData(received | uint64(fd))
	}
}

func (l *ringLoop) received(fd int, c ring.CQE) {
	open := c.Res > 0 || c.Res == -int32(unix.ENOBUFS)
	if id, ok := c.BufferID(); ok {
		reply := l.answer(fd, l.buffers.Buffer(id)[:max(c.Res, 0)])
		flags := l.sendFlags() | unix.MSG_WAITALL
		switch {
		case len(reply) == 0:
		case l.Echo:
			l.ring.SQE().Send(fd, reply, flags).UserData(echoed | uint64(id))
		case l.Close:
			l.ring.SQE().Send(fd, reply, flags).Flags(ring.SkipSuccess | ring.HardLink).UserData(ignored)
			open = false
		default:
			l.ring.SQE().Send(fd, reply, flags).Flags(ring.SkipSuccess).UserData(ignored)
		}
		if !l.Echo || len(reply) == 0 {
			l.buffers.Recycle(id)
		}
	}
	switch {
	case c.More():
	case open:
		l.receive(fd)
	default:
		l.ring.SQE().Close(fd).Flags(ring.SkipSuccess).UserData(ignored)
	}
}
