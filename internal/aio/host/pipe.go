package host

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// pipeSize is the largest pipe that an unprivileged user may ask for. With the default 64 KiB, a
// splice costs far more than sendfile.
const pipeSize = 1 << 20

// A Pipe carries pages from a file to a socket. What the socket does not accept is spliced to Drain,
// which is /dev/null. So a pipe is empty between operations, and a stalled client never holds one.
type Pipe struct{ Out, In, Drain int }

var nullDevice = sync.OnceValues(func() (int, error) { return unix.Open("/dev/null", unix.O_WRONLY|unix.O_CLOEXEC, 0) })

func NewPipe() (Pipe, error) {
	drain, err := nullDevice()
	if err != nil {
		return Pipe{}, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return Pipe{}, err
	}
	// Beyond the user's quota the pipe stays small, which is only slower.
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeSize)
	return Pipe{Out: ends[0], In: ends[1], Drain: drain}, nil
}

func (p Pipe) Close() {
	_ = unix.Close(p.Out)
	_ = unix.Close(p.In)
}

// pipes is the pool of pipes for splices that are done by plain system calls. It grows to the number
// of threads that splice at once, which the lanes bound.
type pipes struct {
	mu     sync.Mutex
	free   []Pipe
	closed bool
}

func (ps *pipes) splice(op *aio.Op) (int, error) {
	p, err := ps.take()
	if err != nil {
		return 0, err
	}
	offset := op.Offset
	left, err := unix.Splice(op.File, &offset, p.In, nil, op.Length, 0)
	var sent int64
	if left > 0 {
		sent, err = unix.Splice(p.Out, nil, int(op.Socket.FD), nil, int(left), unix.SPLICE_F_NONBLOCK)
		left -= max(sent, 0)
	}
	if left > 0 {
		drained, _ := unix.Splice(p.Out, nil, p.Drain, nil, int(left), unix.SPLICE_F_NONBLOCK)
		left -= drained
	}
	ps.give(p, left <= 0)
	return int(sent), err
}

func (ps *pipes) take() (Pipe, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	last := len(ps.free) - 1
	if last < 0 {
		return NewPipe()
	}
	p := ps.free[last]
	ps.free = ps.free[:last]
	return p, nil
}

// give returns p to the pool. A pipe that is not empty is closed instead, since its contents must
// never reach another client.
func (ps *pipes) give(p Pipe, empty bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if empty && !ps.closed {
		ps.free = append(ps.free, p)
	} else {
		p.Close()
	}
}

func (ps *pipes) close() {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.free {
		p.Close()
	}
	ps.free, ps.closed = nil, true
}
