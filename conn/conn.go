package conn

import (
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

// A Handler speaks a protocol, for all the connections of one loop.
type Handler interface {
	// Serve does what can be done for c now, and returns. It is called when c is
	// accepted, and then whenever something has changed and all earlier output
	// is sent: input has come or ended, output has gone, a file is open, a deadline
	// has passed, a Waker was used, or the server began to drain. It is also called
	// again if it consumed only part of the input, and at times for no reason.
	Serve(c *Conn)

	// Closed is called once, last, however the connection ended. It releases what
	// the handler holds for c. If a PROXY header or a TLS handshake failed, Serve
	// was never called.
	Closed(c *Conn)
}

// A Conn is one connection. Its methods, and those of its Files, may be called
// only from within the Handler's. The same Conn later stands for another client.
type Conn struct {
	// State is the handler's. It is nil when the connection is new.
	State any

	loop     *loop
	socket   aio.Socket
	peer     netip.AddrPort
	client   netip.Addr
	listener *Listener

	phase       phase
	surplus     bool
	awaitsProxy bool // For its PROXY header.
	unseen      bool // Something has changed since the last Serve.
	countedAs   bool // Whether loop.busy includes it.

	in       input
	out      output
	opening  opening
	clock    clock
	tls      *tlsLayer   // Nil on a plain connection.
	member   *membership // Nil unless Sharing has something to count.
	meter    *meter      // Nil unless a large file is being sent.
	bulkLink fifo.Link[*Conn]

	unadmittedLink fifo.Link[*Conn]
	refusedSince   time.Duration // When it was put in unadmitted.refused.

	generation atomic.Uint32
	mailed     atomic.Bool
}

// RemoteAddr returns the peer's address, or the one that its PROXY header gave. On a
// Unix socket it is otherwise not valid.
func (c *Conn) RemoteAddr() netip.AddrPort { return c.peer }

// localAddr returns the address that the client connected to.
func (c *Conn) localAddr() net.Addr {
	switch name, _ := unix.Getsockname(int(c.socket.FD)); name := name.(type) {
	case *unix.SockaddrInet4:
		return &net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	case *unix.SockaddrInet6:
		return &net.TCPAddr{IP: name.Addr[:], Port: name.Port}
	}
	return c.listener.addr
}

// Listener returns the one that the client came to.
func (c *Conn) Listener() *Listener { return c.listener }

// Now returns the time at which the loop's current turn began.
func (c *Conn) Now() time.Time { return c.loop.wall }

// Draining reports whether the server is shutting down. The handler should then
// finish what is under way, and close.
func (c *Conn) Draining() bool { return c.loop.stage >= draining }

// Leaving reports whether the server has stopped accepting: it is Draining, or has
// been replaced and is in no hurry. The handler should close where that loses nothing.
func (c *Conn) Leaving() bool { return c.loop.stage != serving }

// Surplus reports whether the connection is beyond MaxConns, and was accepted
// because of RejectWhenFull. The handler should say so, and close.
func (c *Conn) Surplus() bool { return c.surplus }
