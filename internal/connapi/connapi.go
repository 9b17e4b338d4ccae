// Package connapi is the part of conn's API that only this module's protocols use. It is internal so
// that it carries no promise of compatibility. See package private for how it is reached.
package connapi

import (
	"net/netip"

	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/transfer"
)

// A Conn is carried by each *conn.Conn.
type Conn interface {
	// Admit is conn.Conn.Admit, but refuses with a *fair.Refusal.
	Admit() error

	// Seat returns the connection's seat, which its transfers are created with.
	Seat() *fair.Seat

	// Opening returns the Opening that conn.Conn.Open uses. The connection cancels it when it ends.
	Opening() *files.Opening

	// Send adds a body to the output, and takes over the transfer. If the transfer fails,
	// the connection ends. Unless it can be copied at once, it makes the connection Full.
	Send(*transfer.Transfer)

	// ExpectInput says, before Close, that the peer has not finished sending a message.
	ExpectInput()

	// ReadNow moves input that is still in the socket into buf, without waiting, and returns how much. It
	// may return zero at any time, and always does under TLS or while Input is not empty.
	ReadNow(buf []byte) int

	// PauseInput leaves further input in the socket, until Serve is next called.
	PauseInput()

	// NegotiatedProtocol returns what TLS has chosen by ALPN, or "".
	NegotiatedProtocol() string

	// Multiplex is for a protocol that has many requests on the connection at once. It implies
	// conn.Conn.SetDuplex. The protocol then applies the rates itself, and input no longer counts as progress.
	Multiplex(Streams) Output
}

// Streams is the requests of a multiplexed connection.
type Streams interface {
	// CloseAll is called when the connection takes no more output, before it leaves its seat. It may be called again.
	CloseAll()

	// Reset ends the streams of the chosen clients, and returns how many there were.
	Reset(chosen func(client netip.Addr) bool) int
}

// Output is what a multiplexed connection offers beside Write.
type Output interface {
	// Resume calls Serve now, and sends what has been written. It must not be called from within Serve.
	Resume()

	// Unsent returns how many bytes, plain or encrypted, wait for the socket.
	Unsent() int

	// Room estimates how many more bytes one send would take. It costs system calls.
	Room() int

	// Acknowledged returns how many of the written bytes the peer has, or a little less. It costs a system call.
	Acknowledged() int64

	// CountBody says that n of the bytes that are written next come from a transfer, which has counted them.
	CountBody(n int)

	// WriteThrough is Write, but under TLS it encrypts p where it lies. About more bytes will follow.
	WriteThrough(p []byte, more int)
}

// A LoopUser is a conn.Handler that uses its loop directly, and may have work there that
// belongs to no connection. A server with such handlers needs no listener.
type LoopUser interface {
	// Attach is called once, before the loop runs.
	Attach(*transfer.Manager)

	// WritesFiles reports whether the loop's engine must be able to write to files.
	WritesFiles() bool

	// Descriptors is how many the whole server must leave for work off the loops.
	Descriptors() int

	// Requests counts that work. Each counts as a busy connection, and a draining loop waits for them.
	Requests() int

	// Cut aborts that work, when a shutdown has run out of time.
	Cut()
}

// Listening is carried by each *conn.Listener.
type Listening struct {
	// Postponed keeps a server that is started on the listener from accepting, until control.Server.Open.
	Postponed bool
}
