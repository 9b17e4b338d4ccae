// Package relay passes the bytes of each client to another server, and that server's bytes back.
// It uses only what package conn offers to any program.
package relay

import (
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/ringserve/ringserve/conn"
)

// warningInterval keeps a server that is down from filling the log.
const warningInterval = 10 * time.Second

// A Handler is the conn.Handler of one loop. Its server needs a Config.Dials of 1.
type Handler struct {
	To  net.Addr
	Log *slog.Logger // It must not block.

	nextWarning time.Time
}

// An end is one of the two connections of a relayed client.
type end struct {
	conn      *conn.Conn // Nil once it has closed.
	other     *end
	forwarded bool // Its input has ended, and the other end has been given all of it.
}

func (h *Handler) Serve(c *conn.Conn) {
	if c.State == nil && !h.start(c) {
		return
	}
	e := c.State.(*end)
	if e.other.conn == nil {
		return // Closed has dealt with c.
	}
	sent, received := e.forward(), e.other.forward()
	if e.forwarded && e.other.forwarded {
		c.Close()
		e.other.conn.Close()
	}
	if sent || received {
		e.other.conn.Waker().Wake()
	}
}

// start dials for a new client, and reports whether it has.
func (h *Handler) start(c *conn.Conn) bool {
	switch err := c.Admit(); {
	case errors.Is(err, conn.ErrPending):
		return false
	case err != nil || c.Surplus():
		c.Abort()
		return false
	}
	dialed, err := c.Dial(h.To)
	if err != nil {
		h.warn(c, err)
		c.Abort()
		return false
	}
	client, server := &end{conn: c}, &end{conn: dialed}
	client.other, server.other = server, client
	c.State, dialed.State = client, server
	c.SetDuplex()
	dialed.SetDuplex()
	return true
}

// forward moves e's input to the other end, and reports whether it has done anything. While the
// other end is full the input stays, and the loop soon stops reading.
func (e *end) forward() (changed bool) {
	from, to := e.conn, e.other.conn
	if input := from.Input(); len(input) > 0 && !to.Full() {
		_, _ = to.Write(input)
		from.Consume(len(input))
		changed = true
	}
	if !e.forwarded && from.InputEnded() && len(from.Input()) == 0 {
		if from.InputCut() {
			from.Abort()
			to.Abort()
			return true
		}
		to.CloseWrite()
		e.forwarded, changed = true, true
	}
	return changed
}

// NeedsInput is false, since any one byte is enough to go on.
func (*Handler) NeedsInput(*conn.Conn) bool { return false }

// Closed passes a reset on, so that a stream that was cut cannot be taken for a whole one.
func (h *Handler) Closed(c *conn.Conn) {
	if c.DialError != nil {
		h.warn(c, c.DialError)
	}
	e, started := c.State.(*end)
	if !started {
		return
	}
	e.conn = nil
	other := e.other.conn
	if other == nil {
		return
	}
	if e.forwarded {
		other.Close()
	} else {
		other.Abort()
	}
	other.Waker().Wake()
}

func (h *Handler) warn(c *conn.Conn, err error) {
	if now := c.Now(); !now.Before(h.nextWarning) {
		h.nextWarning = now.Add(warningInterval)
		h.Log.Warn("cannot connect to the relay's target", "target", h.To, "error", err)
	}
}
