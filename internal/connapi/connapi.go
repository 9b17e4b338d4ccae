// Package connapi is the part of conn's API that only this module's protocols use. It is internal so
// that it carries no promise of compatibility. See package private for how it is reached.
package connapi

import (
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
}

// A LoopUser is a conn.Handler that uses its loop directly, and may have work there that
// belongs to no connection. A server with such handlers needs no listener.
type LoopUser interface {
	// Attach is called once, before the loop runs.
	Attach(*transfer.Manager)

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
