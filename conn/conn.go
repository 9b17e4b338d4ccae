package conn

import (
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/private"
)

// A Handler speaks a protocol, for all the connections of one loop.
type Handler interface {
	// Serve does what can be done for c now, and returns. It is called when c is
	// accepted, and then whenever something has changed and all earlier output
	// is sent: input has come or ended, output has gone, a file is open, a deadline
	// has passed, a Waker was used, or the server began to drain. It is also called
	// again if it consumed only part of the input, and at times for no reason.
	// After [Conn.SetDuplex] it does not wait for output to be sent.
	Serve(c *Conn)

	// Closed is called once, last, however the connection ended. It releases what
	// the handler holds for c. If a PROXY header or a TLS handshake failed, Serve
	// was never called.
	Closed(c *Conn)
}

// A Conn is one connection. Its methods, and those of its Files, may be called only from within the
// Handler's methods. After the connection has closed, the Conn is reused for another client.
type Conn struct {
	// State is for the handler's own use. It is nil when the connection is new.
	State any

	// DialError says why a connection from Dial could not be made. It is set before Closed is called.
	DialError error

	protocolAccess

	loop     *socketLoop
	task     loop.Task
	socket   aio.Socket
	peer     netip.AddrPort
	listener *Listener

	phase         phase
	surplus       bool
	duplex        bool
	awaitsProxy   bool // The PROXY header has not been read completely.
	needsServe    bool // Something has changed since the last Serve.
	countedAsBusy bool // socketLoop.busy includes this connection.

	in        input
	out       output
	clock     clock
	tls       *tlsLayer // Nil on a plain connection.
	seat      fair.Seat
	opening   files.Opening
	transfers fifo.Queue[*Transfer]
	streams   connapi.Streams // Nil unless the connection is multiplexed.

	group      *dialGroup      // Nil unless it has dialed or was dialed.
	connecting *connectAttempt // Nil unless it was dialed and its peer has not answered.

	unadmittedLink fifo.Link[*Conn]
	refusedSince   time.Duration // When the connection was put in unadmitted.refused.
}

type protocolAccess = private.Value[connapi.Conn]

// RemoteAddr returns the peer's address, or the one that its PROXY header gave. On a
// Unix socket it is otherwise not valid.
func (c *Conn) RemoteAddr() netip.AddrPort { return c.peer }

// localAddr returns the address that an accepted client connected to.
func localAddr(c *Conn) net.Addr {
	switch name, _ := unix.Getsockname(int(c.socket.FD)); name := name.(type) {
	case *unix.SockaddrInet4:
		return &net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	case *unix.SockaddrInet6:
		return &net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	}
	return c.listener.addr
}

// Listener returns the listener that accepted the connection, or nil if it was dialed.
func (c *Conn) Listener() *Listener { return c.listener }

// SetDuplex makes the loop call Serve even while output is waiting, so that the handler
// can read while it writes. The handler must then itself stop writing while Full is true.
func (c *Conn) SetDuplex() { c.duplex = true }

// Now returns the time at which the loop's current turn began.
func (c *Conn) Now() time.Time { return c.loop.Wall }

// Draining reports whether the server is shutting down. The handler should then finish the work in
// progress, and close.
func (c *Conn) Draining() bool { return c.loop.stage >= draining }

// Leaving reports whether the server has stopped accepting. Either it is Draining, or another server
// has replaced it and its connections have no deadline. The handler should close the connection at a
// point where that loses nothing.
func (c *Conn) Leaving() bool { return c.loop.stage != serving }

// Surplus reports whether the connection is beyond MaxConns, and was accepted because of
// RejectWhenFull. The handler should tell the client that the server is full, and close.
func (c *Conn) Surplus() bool { return c.surplus }
