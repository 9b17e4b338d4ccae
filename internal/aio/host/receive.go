package host

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// RecvNow is the system call of an engine's RecvNow. After an error, the socket's next Recv finds the stream ended.
func RecvNow(s aio.Socket, buf []byte) int {
	// The wrapper in unix allocates an address.
	n, _ := result(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(s.FD), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), unix.MSG_DONTWAIT, 0, 0))
	return n
}

// A RecvLimit implements an engine's LimitRecv. The zero value is no limit.
type RecvLimit struct{ limit int }

func (r *RecvLimit) LimitRecv(limit int) { r.limit = limit }

// MaxRecv returns the most that a Recv may return now.
func (r *RecvLimit) MaxRecv() int {
	if r.limit == 0 {
		return RecvSize
	}
	return min(r.limit, RecvSize)
}
