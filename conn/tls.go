package conn

import (
	"crypto/tls"
	"errors"
	"io"
	"time"

	"github.com/ringserve/ringserve/conn/internal/tlswire"
	"github.com/ringserve/ringserve/internal/fifo"
)

// sealBatch is the most plain text that is encrypted for one send. With TLS overhead it still fits a
// pooled buffer, and it stays in the CPU cache from read to send.
const sealBatch = 15 * tlswire.RecordSize

// ListenTLS is [Listen] for connections that speak TLS. Handlers see only the plain text. The config's
// callbacks run off the loops and may block, which delays no other handshake. A ClientHelloInfo's
// context ends with its connection.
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

// IsTLS reports whether the listener's connections speak TLS.
func (l *Listener) IsTLS() bool { return l.tls != nil }

// TLS returns the state of a TLS connection, or nil for a plain one. It allocates.
func (c *Conn) TLS() *tls.ConnectionState {
	if !c.tls.established() {
		return nil
	}
	state := c.tls.session.State()
	return &state
}

// A tlsLayer sits between a connection's input and output and its socket. It is nil on a plain connection.
type tlsLayer struct {
	conn    *Conn
	session *tlswire.Session // Nil until the handshake starts.

	handshakeLink  fifo.Link[*tlsLayer]
	handshakeBegan time.Duration
	sentAlert      bool // close_notify or an error is in the output.

	sentCloseNotify, gotCloseNotify bool

	kernelTLS
}

func (t *tlsLayer) established() bool { return t != nil && t.session != nil && t.session.Established() }

// Write appends the session's ciphertext to the output, or drops it if the kernel has the key.
func (t *tlsLayer) Write(ciphertext []byte) (int, error) {
	if t.sentCloseNotify {
		return len(ciphertext), nil // No record may follow it, but the peer may go on sending.
	}
	if t.inKernel() {
		t.droppedRecord = true
		return len(ciphertext), nil
	}
	t.dropKey() // A key that waits for the kernel does not count this record.
	o := &t.conn.out
	o.sealed = t.conn.loop.Buffers.Append(o.sealed, ciphertext)
	return len(ciphertext), nil
}

// unseal decrypts ciphertext into the input.
func (t *tlsLayer) unseal(ciphertext []byte) {
	c := t.conn
	t.session.Feed(ciphertext)
	defer t.session.Feed(nil)
	for plain := c.loop.plaintext[:]; ; {
		n, err := t.session.Read(plain)
		if n > 0 {
			c.in.add(plain[:n])
		}
		switch {
		case t.droppedRecord:
			t.endForDroppedRecord(err)
		case err == nil && n > 0:
			continue
		case errors.Is(err, io.EOF):
			c.in.ended, t.gotCloseNotify = true, true
		case err != nil:
			c.loop.Log.Debug("TLS failed", "client", c.peer, "error", err)
			t.sentAlert = true
			c.Close() // Any alert is sent before the close.
		}
		return
	}
}

// seal encrypts plain into the output, or ends the connection.
func (t *tlsLayer) seal(plain []byte) {
	if !t.encrypt(plain) {
		t.conn.fail()
	}
}

// encrypt reports whether it could add plain to the ciphertext. A record cannot be encrypted a second
// time, so the bytes count as sent from here on, and the ciphertext is kept until the socket accepts it.
func (t *tlsLayer) encrypt(plain []byte) bool {
	o := &t.conn.out
	o.sent += int64(len(plain))
	o.sealed = t.conn.loop.Buffers.Grow(o.sealed, tlswire.SealedSize(len(plain)))
	_, err := t.session.Write(plain)
	return err == nil
}

// sendCloseNotify adds the close_notify alert to the output, and reports whether it did.
func (t *tlsLayer) sendCloseNotify() bool {
	if !t.established() || t.sentAlert {
		return false
	}
	if t.inKernel() {
		t.queueAlert(alert{warningAlert, closeNotify})
		t.sentCloseNotify = true
		return true
	}
	err := t.session.SendCloseNotify()
	t.sentAlert, t.sentCloseNotify = true, true
	return err == nil
}
