package conn

import (
	"crypto/tls"
	"errors"
	"net"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/ktls"
)

// An alert is a level and a description (RFC 8446, section 6).
type alert = [2]byte

const (
	warningAlert, fatalAlert = 1, 2

	closeNotify, unexpectedMessage, internalError = 0, 10, 80
)

// CheckKernelTLS returns an error that says why [Config.KernelTLS] cannot work on this machine, or nil.
// It loads the kernel's module if the process may, so a program should call it before it gives up root.
func CheckKernelTLS() error { return ktls.Check() }

// kernelTLS is the part of a tlsLayer that lets the kernel encrypt the output. The session goes on
// decrypting the input. But nothing that it writes may be sent after the hand-over, since it numbers
// its records without the kernel's, and would use their nonces again.
type kernelTLS struct {
	key    *ktls.Key    // It is set while the hand-over waits for the handshake's ciphertext to be sent.
	sender *ktls.Sender // It is set from the hand-over on.

	droppedRecord bool  // The session has written something since the hand-over.
	unsentAlert   alert // It is zero if there is none.
}

// inKernel reports whether the kernel encrypts the output.
func (t *tlsLayer) inKernel() bool { return t != nil && t.sender != nil }

// sealsOutput reports whether the loop encrypts the output.
func (t *tlsLayer) sealsOutput() bool { return t != nil && t.sender == nil }

// takeKey is called when the handshake has succeeded.
func (t *tlsLayer) takeKey() {
	var err error
	t.key, err = t.session.TakeKey()
	t.logUserSpace(err)
}

// handOverIfSent gives the key to the kernel once the socket has all of the handshake's ciphertext.
// The handler is first called after that.
func (t *tlsLayer) handOverIfSent() {
	if t == nil || t.key == nil || t.conn.out.pending() {
		return
	}
	var err error
	t.sender, err = ktls.Start(int(t.conn.socket.FD), t.key)
	t.dropKey()
	t.logUserSpace(err)
}

func (t *tlsLayer) dropKey() {
	t.key.Erase()
	t.key = nil
}

func (t *tlsLayer) logUserSpace(err error) {
	if c := t.conn; err != nil {
		c.loop.Log.Debug("TLS stays in user space", "client", c.peer, "error", err)
	}
}

// countKernelSend ends a connection whose key is used up.
func (t *tlsLayer) countKernelSend(n int) {
	if c := t.conn; !t.sender.Count(n) && c.phase < joining {
		c.loop.Log.Warn("closed a connection that has sent all that one key of kernel TLS may protect", "client", c.peer)
		c.end()
	}
}

// endForDroppedRecord ends the connection in place of what the session wrote. That was an alert if
// reading failed with err, and otherwise the reply to a request for a new key.
func (t *tlsLayer) endForDroppedRecord(err error) {
	c := t.conn
	t.droppedRecord = false
	description := byte(internalError)
	if err != nil {
		description = alertOf(err)
	} else {
		err = errors.New("the client asked for a new key, which is not passed to the kernel")
	}
	c.loop.Log.Debug("TLS failed", "client", c.peer, "error", err)
	switch {
	case t.sentAlert:
	case c.out.pending():
		c.end() // An alert cannot safely follow a record that the kernel has only begun.
	default:
		t.queueAlert(alert{fatalAlert, description})
		c.Close()
	}
}

// alertOf returns the description of the alert that crypto/tls wrote when it failed with err.
// The type of that error is not exported, but its text is that of an AlertError.
func alertOf(err error) byte {
	if local, ok := errors.AsType[*net.OpError](err); ok {
		for description := range 256 {
			if tls.AlertError(description).Error() == local.Err.Error() {
				return byte(description)
			}
		}
	}
	return unexpectedMessage
}

// queueAlert makes a the last of the output. All other output must have been sent.
func (t *tlsLayer) queueAlert(a alert) {
	t.unsentAlert, t.sentAlert, t.conn.out.alerting = a, true, true
}

// continueAlert is called whenever the socket has room, until TCP has the alert and all before it.
func (t *tlsLayer) continueAlert() {
	var err error
	if t.unsentAlert != (alert{}) {
		err = t.sender.SendAlert(t.unsentAlert)
	}
	flushed := false
	if err == nil {
		t.unsentAlert = alert{}
		flushed, err = t.sender.Flushed()
	}
	t.conn.out.alerting = !flushed
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		t.conn.fail()
	}
}
