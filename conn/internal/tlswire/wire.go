package tlswire

import (
	"io"
	"net"
	"net/netip"
	"time"
)

// wire is the net.Conn beneath crypto/tls. That package treats every error as permanent, except a
// temporary one from Read. So an empty wire returns a temporary error, and Write never fails.
type wire struct {
	local net.Addr
	peer  netip.AddrPort
	in    []byte

	// Exactly one of these is set: the first during the handshake, and the second after it.
	handshake *handshake
	out       io.Writer
}

type drained struct{}

func (drained) Error() string   { return "no more input for now" }
func (drained) Timeout() bool   { return true }
func (drained) Temporary() bool { return true }

var errDrained net.Error = drained{}

func (w *wire) Read(p []byte) (int, error) {
	for len(w.in) == 0 {
		if w.handshake == nil {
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
	if h := w.handshake; h != nil {
		h.output = append(h.output, p...)
		h.keyLog.noteOutput(p)
		return len(p), nil
	}
	return w.out.Write(p)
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
