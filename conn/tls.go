package conn

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	recordSize     = 16 << 10
	recordOverhead = 85 // The most that any cipher suite adds to a record.

	// sealBatch is the most that is encrypted for one send. With its overhead it
	// fits a buffer's size, and it stays in the core's cache from read to send.
	sealBatch = 15 * recordSize

	// sealCost is how many bytes of a turn's budget each encrypted byte uses.
	sealCost = 4
)

// ListenTLS is [Listen] for connections that speak TLS. Handlers see only the
// plain text. The config's callbacks run off the loops and may block, which holds
// up no other handshake. A ClientHelloInfo's context ends with its connection.
func ListenTLS(address string, config *tls.Config) (*Listener, error) {
	if config == nil || len(config.Certificates) == 0 && config.GetCertificate == nil && config.GetConfigForClient == nil {
		return nil, errors.New("conn: a TLS listener needs a certificate")
	}
	listener, err := Listen(address)
	if err == nil {
		listener.tls = config
	}
	return listener, err
}

// IsTLS reports whether the listener came from ListenTLS.
func (l *Listener) IsTLS() bool { return l.tls != nil }

// TLS returns the state of a TLS connection, or nil for a plain one. It allocates.
func (c *Conn) TLS() *tls.ConnectionState {
	if !c.tls.established() {
		return nil
	}
	state := c.tls.session.ConnectionState()
	return &state
}

// A tlsLayer sits between a connection's input and output and its socket. After
// the handshake it has no goroutine: records go to and from memory, on the loop.
type tlsLayer struct {
	session   *tls.Conn
	wire      wire
	handshake *handshake
	link      fifo.Link[*Conn]
	notified  bool // close_notify is in the output.
}

func (t *tlsLayer) established() bool { return t != nil && t.wire.conn != nil }

// unseal adds what ciphertext holds to the input. Answers that the protocol owes,
// to a key update or in an alert, end up in the output.
func (c *Conn) unseal(ciphertext []byte) {
	t, plain := c.tls, c.loop.plaintext[:]
	for t.wire.in = ciphertext; ; {
		n, err := t.session.Read(plain)
		if n > 0 {
			c.addInput(plain[:n])
		}
		switch {
		case err == nil:
			continue
		case errors.Is(err, errDrained):
		case errors.Is(err, io.EOF): // close_notify.
			c.in.ended = true
		default:
			c.loop.server.log.Debug("TLS failed", "client", c.peer, "error", err)
			t.notified = true
			c.Close() // After the alert, if there is one.
		}
		t.wire.in = nil
		return
	}
}

// seal commits plain to the wire. Ciphertext cannot be made a second time, so from
// here on the bytes count as sent, and it is kept until the socket takes it.
func (c *Conn) seal(plain []byte) {
	o := &c.out
	o.sent += int64(len(plain))
	if c.tls == nil {
		o.sealed = c.loop.buffers.append(o.sealed, plain)
		return
	}
	o.sealed = c.loop.buffers.grow(o.sealed, len(plain)+(len(plain)/recordSize+1)*recordOverhead)
	if _, err := c.tls.session.Write(plain); err != nil {
		c.fail()
	}
}

// sealable returns how much of a span to encrypt now: about what the socket has
// room for, so that a client that stalls leaves no more than a record behind.
func (c *Conn) sealable() int {
	room := min(c.loop.engine.Room(c.socket), sealBatch)
	return max(room/recordSize, 1) * recordSize
}

// sayGoodbye adds close_notify to the output, and reports whether it did.
func (c *Conn) sayGoodbye() bool {
	t := c.tls
	if !t.established() || t.notified {
		return false
	}
	t.notified = true
	return t.session.CloseWrite() == nil
}

// dropTLS is called once no step of the handshake can be running.
func (c *Conn) dropTLS() {
	if t := c.tls; t != nil && t.handshake != nil {
		close(t.handshake.resume)
	}
	c.tls = nil
}

// wire is the net.Conn beneath crypto/tls. That remembers every error for good
// except a temporary one from Read: so an empty wire gives that, and Write never fails.
type wire struct {
	local net.Addr
	peer  netip.AddrPort

	in []byte

	// During the handshake, which is not on the loop.
	out       []byte
	handshake *handshake

	// After it.
	conn *Conn
}

type drained struct{}

func (drained) Error() string   { return "no more input for now" }
func (drained) Timeout() bool   { return true }
func (drained) Temporary() bool { return true }

var errDrained net.Error = drained{}

func (w *wire) Read(p []byte) (int, error) {
	for len(w.in) == 0 {
		if w.conn != nil {
			return 0, errDrained
		}
		if !w.handshake.pause() {
			return 0, net.ErrClosed
		}
	}
	n := copy(p, w.in)
	w.in = w.in[n:]
	return n, nil
}

func (w *wire) Write(p []byte) (int, error) {
	if c := w.conn; c != nil {
		c.out.sealed = c.loop.buffers.append(c.out.sealed, p)
	} else {
		w.out = append(w.out, p...)
	}
	return len(p), nil
}

func (w *wire) LocalAddr() net.Addr { return w.local }

func (w *wire) RemoteAddr() net.Addr {
	if !w.peer.IsValid() {
		return &net.UnixAddr{Net: "unix", Name: "@"}
	}
	return net.TCPAddrFromAddrPort(w.peer)
}

func (*wire) Close() error                     { return nil }
func (*wire) SetDeadline(time.Time) error      { return nil }
func (*wire) SetReadDeadline(time.Time) error  { return nil }
func (*wire) SetWriteDeadline(time.Time) error { return nil }
