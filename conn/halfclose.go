package conn

// A halfClose is how far CloseWrite has come.
type halfClose uint8

const (
	writeOpen    halfClose = iota
	writeClosing           // The last output is being sent.
	writeClosed
)

// CloseWrite ends the outgoing stream once all output is sent, and drops whatever is written
// afterwards. The connection goes on receiving, and still needs a Close.
func (c *Conn) CloseWrite() { c.out.halfClose = max(c.out.halfClose, writeClosing) }

// takesOutput reports whether the handler may still add to the output.
func (o *output) takesOutput() bool { return o.conn.phase == active && o.halfClose == writeOpen }

// finishHalfClose shuts the socket's sending side down, if that is wanted and due.
func (o *output) finishHalfClose() {
	c := o.conn
	switch {
	case o.halfClose != writeClosing || c.phase != active || o.inFlight || o.pending():
	case c.tls.sendCloseNotify():
		o.startSend()
	default:
		o.halfClose = writeClosed
		c.loop.Engine.CloseWrite(c.socket)
	}
}
