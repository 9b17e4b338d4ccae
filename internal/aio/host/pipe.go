package host

import (
	"golang.org/x/sys/unix"
)

// pipeSize is the most that an ordinary user may ask for. With the default
// 64 KiB, a splice costs far more than sendfile.
const pipeSize = 1 << 20

// A Pipe carries pages from a file to a socket. What the socket does not take is
// spliced on to Drain, so a pipe is empty between operations and a stalled
// client never holds one.
type Pipe struct{ Out, In, Drain int }

func NewPipe() (Pipe, error) {
	drain, err := unix.Open("/dev/null", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Pipe{}, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		_ = unix.Close(drain)
		return Pipe{}, err
	}
	// Beyond the user's quota the pipe stays small, which is only slower.
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, pipeSize)
	return Pipe{Out: ends[0], In: ends[1], Drain: drain}, nil
}

func (p Pipe) Close() {
	for _, fd := range []int{p.Out, p.In, p.Drain} {
		_ = unix.Close(fd)
	}
}
