// Package tlswire runs crypto/tls to and from memory, so that a loop can speak TLS on a
// socket that crypto/tls never sees. A handshake runs on a goroutine, one step at a time.
// After it a session has no goroutine, and its methods never wait.
package tlswire

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
)

// RecordSize is the most plain text in one record.
const RecordSize = 16 << 10

// recordOverhead is the most that any cipher suite adds to a record.
const recordOverhead = 85

// SealedSize returns the most ciphertext that n bytes of plain text become in full records. A session's
// first records are shorter, so they can need a little more.
func SealedSize(n int) int { return n + (n/RecordSize+1)*recordOverhead }

// BeginsHandshake reports whether b can be the first byte of a TLS connection.
func BeginsHandshake(b byte) bool { return b == 22 }

// A Server makes sessions with one config. Any goroutine may use it.
type Server struct {
	config *tls.Config
	cpus   CPUs
	log    *slog.Logger

	exportsKeys bool
}

// NewServer returns a Server. With exportsKeys, its sessions have a key for TakeKey.
func NewServer(config *tls.Config, cpus CPUs, log *slog.Logger, exportsKeys bool) *Server {
	return &Server{withBlockingCallbacks(config), cpus, log, exportsKeys}
}

// A Session is one connection's TLS. One goroutine at a time may use it, though Cancel may be called during Step.
type Session struct {
	conn *tls.Conn
	wire wire
}

// NewSession starts a handshake, which waits for the first Step. Close must follow.
// The peer is not valid on a Unix socket.
func (s *Server) NewSession(local net.Addr, peer netip.AddrPort) *Session {
	session := &Session{wire: wire{local: local, peer: peer, handshake: newHandshake(s.cpus)}}
	if s.exportsKeys {
		session.wire.handshake.keyLog = &keyLog{}
	}
	session.conn = tls.Server(&session.wire, s.config)
	go session.wire.handshake.run(session.conn, s.log)
	return session
}

// Feed gives the session ciphertext, which must not change until it has been used.
func (s *Session) Feed(ciphertext []byte) { s.wire.in = ciphertext }

// Step runs the handshake until it needs more than was fed, or is over. It blocks.
func (s *Session) Step() { s.wire.handshake.step() }

// StepResult returns what the last step has to send, and whether the handshake is over.
func (s *Session) StepResult() (output []byte, done bool, err error) {
	h := s.wire.handshake
	output, h.output = h.output, nil
	return output, h.done, h.err
}

// Establish is called after a successful handshake. From then on ciphertext is written to out, which
// must not fail. It returns what was fed and not used.
func (s *Session) Establish(out io.Writer) (unused []byte) {
	s.Cancel()
	s.wire.handshake, s.wire.out = nil, out
	return s.wire.in
}

// Established reports whether Establish has been called.
func (s *Session) Established() bool { return s.wire.out != nil }

// Cancel ends the context that the program's callbacks are given.
func (s *Session) Cancel() {
	if h := s.wire.handshake; h != nil {
		h.cancel()
	}
}

// Close ends an unfinished handshake's goroutine. No Step may be running.
func (s *Session) Close() {
	if h := s.wire.handshake; h != nil {
		h.cancel()
		h.keyLog.erase()
		close(h.resume)
	}
}

// Read decrypts what was fed. It returns 0 and nil when that is used up, and io.EOF after
// close_notify. Replies that the protocol requires, such as to a key update, are written to out.
func (s *Session) Read(plain []byte) (int, error) {
	n, err := s.conn.Read(plain)
	if errors.Is(err, errDrained) {
		return n, nil
	}
	return n, err
}

// Write encrypts plain.
func (s *Session) Write(plain []byte) (int, error) { return s.conn.Write(plain) }

// SendCloseNotify writes the close_notify alert.
func (s *Session) SendCloseNotify() error { return s.conn.CloseWrite() }

func (s *Session) State() tls.ConnectionState { return s.conn.ConnectionState() }
