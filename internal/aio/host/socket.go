package host

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// RecvSize is the most that one Recv returns.
	RecvSize = 16 << 10

	// AcceptFlags makes a socket one that sendfile never waits for.
	AcceptFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
)

// SendFlags returns the flags of send for a Send.
func SendFlags(op *aio.Op) int {
	flags := unix.MSG_NOSIGNAL
	if op.Flags&aio.NoWait != 0 {
		flags |= unix.MSG_DONTWAIT
	}
	if op.Flags&aio.More != 0 {
		flags |= unix.MSG_MORE
	}
	return flags
}

// PeerOf stores a socket's peer address in peer. The address is empty if the peer has already
// disconnected.
func PeerOf(fd int, peer *aio.Peer) {
	*peer = aio.Peer{Len: unix.SizeofSockaddrAny}
	// The wrapper in unix allocates.
	_, _, _ = unix.RawSyscall(unix.SYS_GETPEERNAME, uintptr(fd), uintptr(unsafe.Pointer(&peer.Raw)), uintptr(unsafe.Pointer(&peer.Len)))
}
