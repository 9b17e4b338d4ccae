package load

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// tlsTurn is how much ciphertext a client reads before the next has its turn.
	tlsTurn = 256 << 10

	handshakeLimit = 10 * time.Second
)

// tlsSocket lets crypto/tls use a socket that does not block. It waits only in the
// handshake, and afterwards reports a timeout, which is the one error that
// crypto/tls recovers from.
type tlsSocket struct {
	net.Conn    // It is nil. The methods that crypto/tls uses are defined below.
	session     *tls.Conn
	fd          int
	inHandshake bool
	budget      int
}

// handshake does the TLS handshake, and blocks its thread. So all clients do it before any asks for a
// file, while the server has nothing else to do.
func (w *worker) handshake(c *client) error {
	config := w.run.plan.TLS
	if w.Streams > 0 {
		// Other clients offer no protocol, so they get HTTP/1.1 from every server.
		config = config.Clone()
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	s := &tlsSocket{fd: c.fd, inHandshake: true}
	s.session, c.tls = tls.Client(s, config), s
	err := s.session.Handshake()
	s.inHandshake = false
	return err
}

func (s *tlsSocket) Read(p []byte) (int, error) {
	if !s.inHandshake && s.budget <= 0 {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := s.transfer(unix.SYS_RECVFROM, p, unix.POLLIN, s.inHandshake)
	s.budget -= n
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *tlsSocket) Write(p []byte) (n int, err error) {
	var wrote int
	for ; n < len(p) && err == nil; n += wrote {
		wrote, err = s.transfer(unix.SYS_SENDTO, p[n:], unix.POLLOUT, true)
	}
	return n, err
}

func (s *tlsSocket) transfer(call uintptr, p []byte, event int16, wait bool) (int, error) {
	for {
		switch n, errno := transfer(call, s.fd, p, unix.MSG_NOSIGNAL); {
		case errno == 0:
			return n, nil
		case errno != unix.EAGAIN:
			return 0, errno
		case !wait:
			return 0, os.ErrDeadlineExceeded
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: event}}, int(handshakeLimit.Milliseconds())); ready == 0 {
			return 0, unix.ETIMEDOUT
		}
	}
}

// recv and send are the system calls, or what stands for them over TLS.
func (c *client) recv(p []byte, flags int) (int, unix.Errno) {
	if c.tls == nil {
		return transfer(unix.SYS_RECVFROM, c.fd, p, flags)
	}
	return asCall(c.tls.session.Read(p))
}

func (c *client) send(p []byte) (int, unix.Errno) {
	if c.tls == nil {
		return transfer(unix.SYS_SENDTO, c.fd, p, unix.MSG_NOSIGNAL)
	}
	return asCall(c.tls.session.Write(p))
}

func asCall(n int, err error) (int, unix.Errno) {
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case n > 0 || err == nil || errors.Is(err, io.EOF):
		return n, 0
	case isErrno:
		return 0, errno
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, unix.EAGAIN
	}
	return 0, unix.EPROTO
}
