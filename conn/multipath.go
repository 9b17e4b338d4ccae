package conn

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// mptcpInfo is the socket option MPTCP_INFO, which the unix package lacks.
const mptcpInfo = 1

func isMultipath(fd int) bool {
	protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	return protocol == unix.IPPROTO_MPTCP
}

// requireMultipath fails if a listener is plain TCP. A socket's protocol is fixed when it is made.
func requireMultipath(listeners []*Listener) error {
	for _, l := range listeners {
		if l.addr.Network() == "tcp" && !l.multipath {
			return fmt.Errorf("cannot use mptcp: the socket on %v was made for plain TCP; restart the server "+
				"(a socket from systemd also needs SocketProtocol=mptcp)", l.addr)
		}
	}
	return nil
}

// refuseKernelTLS fails if a TLS listener is an MPTCP socket. The kernel takes a key for none of its
// clients, not even those that speak plain TCP.
func refuseKernelTLS(listeners []*Listener) error {
	for _, l := range listeners {
		if l.multipath && l.IsTLS() {
			return fmt.Errorf("cannot use kernel TLS: the socket on %v is MPTCP; turn one of the two off", l.addr)
		}
	}
	return nil
}

// acceptedMultipath prepares a client of an MPTCP listener. A client that speaks plain TCP does not
// inherit the listener's limit on unsent bytes.
func (l *socketLoop) acceptedMultipath(socket aio.Socket) {
	l.Engine.LimitUnsent(socket, aio.MaxUnsent)
	if _, err := unix.GetsockoptInt(int(socket.FD), unix.SOL_MPTCP, mptcpInfo); err == nil {
		l.multipath++
	}
}
