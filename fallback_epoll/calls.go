package epoll

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
)

// These system calls are raw, since they cannot block and so need not involve Go's scheduler, and
// since the wrappers in unix allocate addresses. Each returns a count or a negated errno.

const again = -int(unix.EAGAIN)

func result(n, _ uintptr, errno unix.Errno) int {
	if errno != 0 {
		return -int(errno)
	}
	return int(n)
}

func recv(fd int32, buf []byte) int {
	return result(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), 0, 0, 0))
}

func send(fd int32, buf []byte, flags int) int {
	return result(unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), uintptr(flags), 0, 0))
}

func sendmsg(fd int32, message *unix.Msghdr, flags int) int {
	return result(unix.RawSyscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(message)), uintptr(flags)))
}

func accept(fd int32, peer *aio.Peer) int {
	peer.Len = unix.SizeofSockaddrAny
	return result(unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(fd),
		uintptr(unsafe.Pointer(&peer.Raw)), uintptr(unsafe.Pointer(&peer.Len)), host.AcceptFlags, 0, 0))
}

func control(epoll, action int, fd int32, event *unix.EpollEvent) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(epoll), uintptr(action), uintptr(fd), uintptr(unsafe.Pointer(event)), 0, 0)
	return errno
}

// wait returns the number of events. It uses a raw system call only if it cannot sleep.
func wait(epoll int, events []unix.EpollEvent, milliseconds int) int {
	var res int
	if milliseconds == 0 {
		res = result(unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0))
	} else {
		res = result(unix.Syscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(milliseconds), 0, 0))
	}
	if res < 0 && res != -int(unix.EINTR) {
		panic(fmt.Errorf("epoll_pwait: %w", unix.Errno(-res)))
	}
	return max(res, 0)
}
