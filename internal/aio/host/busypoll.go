package host

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// SetBusyPoll makes waits on an epoll set poll the network card first (Linux 6.9).
func SetBusyPoll(epoll int) error {
	// This is struct epoll_params, which the unix package lacks. Zeros choose the kernel's defaults.
	params := struct {
		microseconds uint32
		_            [4]byte
	}{microseconds: uint32(aio.BusyPoll.Microseconds())}
	_, err := result(unix.Syscall(unix.SYS_IOCTL, uintptr(epoll), unix.EPIOCSPARAMS, uintptr(unsafe.Pointer(&params))))
	return err
}

// HasBusyPoll reports whether SetBusyPoll works.
func HasBusyPoll() bool {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return SetBusyPoll(fd) == nil
}
