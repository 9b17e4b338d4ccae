package conn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/private"
)

// A Listener is a listening socket. A server takes over those that it is started
// with, and closes them when it stops accepting.
type Listener struct {
	listeningAccess
	fd        int
	siblings  []int
	tls       *tls.Config
	addr      net.Addr
	adopted   bool // The socket was inherited, so Close does not remove its file.
	multipath bool // It is an MPTCP socket.
	close     sync.Once
}

type listeningAccess = private.Value[connapi.Listening]

// Listen listens on "host:port", ":port" or "unix:PATH". Port 0 picks a free
// port. A Unix socket that nothing listens on any more is replaced.
func Listen(address string) (*Listener, error) {
	network := "tcp"
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
		removeStale(path)
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	return listen(config, network, address)
}

func listen(config net.ListenConfig, network, address string) (*Listener, error) {
	listener, err := config.Listen(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	// Only a copy of the descriptor is kept. The original is in the runtime's
	// poller, which would wake a thread for every client.
	defer listener.Close()
	fd, err := duplicate(listener.(syscall.Conn))
	if err != nil {
		return nil, err
	}
	if local, ok := listener.(*net.UnixListener); ok {
		local.SetUnlinkOnClose(false)
	}
	return newListener(fd, listener.Addr()), nil
}

// Adopt takes over a listening socket that the process has inherited, and that others
// may share. With a config it speaks TLS. If it fails, fd stays open.
func Adopt(fd int, config *tls.Config) (*Listener, error) {
	kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	listening, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
	name, _ := unix.Getsockname(fd)
	var addr net.Addr
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		addr = &net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	case *unix.SockaddrInet6:
		addr = &net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	case *unix.SockaddrUnix:
		addr = &net.UnixAddr{Net: "unix", Name: name.Name}
	}
	if kind != unix.SOCK_STREAM || listening == 0 || addr == nil {
		return nil, fmt.Errorf("descriptor %d is not a listening TCP or Unix stream socket", fd)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	unix.CloseOnExec(fd)
	listener := newListener(fd, addr)
	listener.tls, listener.adopted = config, true
	return listener, nil
}

func newListener(fd int, addr net.Addr) *Listener {
	if addr.Network() == "tcp" {
		// Accepted sockets inherit these options. The loop batches output itself, so Nagle's algorithm
		// is not needed.
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, aio.MaxUnsent)
	}
	return &Listener{fd: fd, addr: addr, multipath: isMultipath(fd)}
}

func duplicate(socket syscall.Conn) (fd int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return -1, err
	}
	failure := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(failure, os.NewSyscallError("dup", err))
}

// addSibling opens another socket on the same TCP address with SO_REUSEPORT, so that the kernel
// distributes clients among the sockets. A Unix socket has no such option, and is shared.
func (l *Listener) addSibling() (int, error) {
	if l.addr.Network() == "unix" {
		return l.fd, nil
	}
	// If this fails, the bind reports the error.
	reuse := func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }
	reuse(uintptr(l.fd))
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error { return raw.Control(reuse) }}
	config.SetMultipathTCP(l.multipath)
	sibling, err := listen(config, l.network(), l.addr.String())
	if err != nil {
		return -1, err
	}
	l.siblings = append(l.siblings, sibling.fd)
	return sibling.fd, nil
}

// network returns the address families that a TCP listener accepts, as a network name of package net.
func (l *Listener) network() string {
	switch onlyIPv6, err := unix.GetsockoptInt(l.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY); {
	case err != nil: // An IPv4 socket has no such option.
		return "tcp4"
	case onlyIPv6 != 0:
		return "tcp6"
	}
	return "tcp"
}

func removeStale(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if live, err := net.Dial("unix", path); err == nil {
		_ = live.Close()
	} else if errors.Is(err, unix.ECONNREFUSED) {
		_ = os.Remove(path) // If this fails, the bind reports the error.
	}
}

// Addr returns a *net.TCPAddr or a *net.UnixAddr.
func (l *Listener) Addr() net.Addr { return l.addr }

// FD returns the descriptor, to pass to a process that will [Adopt] it. The listener still owns it.
func (l *Listener) FD() int { return l.fd }

// Close closes a listener that no server was started with.
func (l *Listener) Close() (err error) {
	l.close.Do(func() {
		if local, ok := l.addr.(*net.UnixAddr); ok && !l.adopted && !strings.HasPrefix(local.Name, "@") {
			_ = os.Remove(local.Name)
		}
		for _, fd := range l.siblings {
			_ = unix.Close(fd)
		}
		err = unix.Close(l.fd)
	})
	return err
}
