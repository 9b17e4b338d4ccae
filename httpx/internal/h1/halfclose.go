package h1

import "time"

// A client that has closed its socket, and one that has closed only its sending side and
// still wants its response, both send a FIN. They differ when they are sent a byte, which
// the first answers with a reset. So if a handler is silent after a FIN, the server sends one
// byte of the response early. The reset ends the connection, and so the handler's context.

// probeDelay is how long a handler may be silent before that byte is sent. It is also
// when the server first looks for the reset.
const probeDelay = 200 * time.Millisecond

// A closeProbe is the state of that test for one request.
type closeProbe struct {
	due  time.Time // When the byte is sent, or when to look for the reset. Zero before the FIN.
	sent bool
}

// probeClient returns when the exchange should next be run for the probe, or the zero time.
func (x *exchange) probeClient() time.Time {
	c := x.session.conn
	switch p := &x.probe; {
	case !c.InputEnded():
	case p.due.IsZero():
		p.due = c.Now().Add(probeDelay)
	case p.sent || c.Now().Before(p.due):
	case !x.headSent:
		x.sendEarlyStatus()
		p.due, p.sent = c.Now().Add(probeDelay), true
	case x.chunked:
		_, _ = c.Write([]byte("0")) // The next chunk's size may begin with a zero.
		p.due, p.sent = c.Now().Add(probeDelay), true
	}
	return x.probe.due
}

// sendEarlyStatus sends the first byte of the status line, which is the same in every response.
func (x *exchange) sendEarlyStatus() {
	_, _ = x.session.conn.Write([]byte("H"))
	x.earlyStatus = 1
}
