package load

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A slow client has a small receive window, or the kernel would buffer megabytes for it. It uses
// Ethernet's segment size, since loopback's would not fit that window.
const (
	slowBuffer  = 32 << 10
	slowSegment = 1460
)

// dial starts to connect. The first send reports how that went.
func (w *worker) dial(c *client) (err error) {
	addr := w.run.plan.Addr
	family := unix.AF_INET
	var to unix.Sockaddr
	if addr.Addr().Is4() {
		to = &unix.SockaddrInet4{Addr: addr.Addr().As4(), Port: int(addr.Port())}
	} else {
		family, to = unix.AF_INET6, &unix.SockaddrInet6{Addr: addr.Addr().As16(), Port: int(addr.Port())}
	}
	c.fd, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		c.fd = -1
		return err
	}
	if w.Depth > 1 || w.Streams > 0 {
		err = unix.SetsockoptInt(c.fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
	}
	if w.ReadRate > 0 {
		err = errors.Join(err,
			unix.SetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, slowBuffer),
			unix.SetsockoptInt(c.fd, unix.IPPROTO_TCP, unix.TCP_MAXSEG, slowSegment))
	}
	if w.OwnAddress {
		from := [4]byte{127, byte(1 + w.index), byte(c.address / 250), byte(1 + c.address%250)}
		err = errors.Join(err, unix.Bind(c.fd, &unix.SockaddrInet4{Addr: from}))
	}
	if err != nil {
		return err
	}
	if err := unix.Connect(c.fd, to); err != nil && err != unix.EINPROGRESS {
		return err
	}
	if w.run.plan.TLS != nil {
		return w.handshake(c)
	}
	return nil
}

func (w *worker) watch(c *client, events uint32) error {
	op := unix.EPOLL_CTL_MOD
	switch {
	case events == c.watched:
		return nil
	case c.watched == 0:
		op = unix.EPOLL_CTL_ADD
	case events == 0:
		op = unix.EPOLL_CTL_DEL
	}
	c.watched = events
	return unix.EpollCtl(w.epoll, op, c.fd, &unix.EpollEvent{Events: events, Fd: c.slot})
}

// disconnect closes the connection and resets its state.
func (c *client) disconnect() {
	if c.fd >= 0 {
		unix.Close(c.fd)
	}
	c.fd, c.watched, c.pending, c.unsent, c.partial = -1, 0, 0, nil, nil
	c.inBody, c.closing, c.lingering, c.tls, c.http2 = false, false, false, nil, nil
}

// abort resets the connection, so that nothing of it remains for the next round.
func (c *client) abort() {
	if c.fd >= 0 {
		_ = unix.SetsockoptLinger(c.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	}
	c.disconnect()
}

// transfer is sendto or recvfrom. The socket never blocks, so the call can be raw,
// which spares it the scheduler's bookkeeping.
func transfer(call uintptr, fd int, p []byte, flags int) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), uintptr(flags), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
