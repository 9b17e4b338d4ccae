package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/loop"
)

// A lingering close ends when the peer closes, or has been quiet for
// lingerQuiet, or after lingerLimit. It goes on while the peer is taking output.
const (
	lingerQuiet         = time.Second
	lingerQuietDraining = 200 * time.Millisecond
	lingerLimit         = 5 * time.Second
)

// passed is the value of clock.deadline once Expired is to be true.
const passed = -1

// clock holds a connection's timeouts. Its one timer is only ever moved earlier,
// and checks again when it expires, so a request costs no timer work.
type clock struct {
	conn       *Conn
	timer      loop.Timer
	progressed time.Duration // The connection has been idle since then.
	deadline   time.Duration // The handler's, or the end of lingering. Zero for none.
	delivery
}

// delivery is what the kernel last said of the bytes that the socket has taken.
// Progress is what the peer acknowledges, since a slow reader can leave a large
// socket buffer unwritable for longer than any timeout.
type delivery struct {
	acknowledged int64
	underWay     bool // Some were not acknowledged.
}

// SetDeadline asks for a call of Serve after d, in which Expired is true. Until
// then the connection may be idle for longer than IdleTimeout. A deadline waits
// for earlier output to reach the peer. It replaces any other; zero clears it.
func (c *Conn) SetDeadline(d time.Duration) {
	k, now := &c.clock, c.loop.Now
	if k.deadline > 0 && !k.underWay && !c.busy() {
		k.progressed = now // The wait under the last deadline does not count as idle.
	}
	k.deadline = 0
	if d != 0 {
		k.deadline = max(now+min(d, loop.LongestWait), 1)
	}
}

// Expired reports whether the deadline has passed.
func (c *Conn) Expired() bool { return c.clock.deadline == passed }

// setTimer makes sure that the timer expires in time for the next decision.
func (k *clock) setTimer() {
	c, l := k.conn, k.conn.loop
	idle := l.server.config.IdleTimeout
	due, hasDeadline := k.progressed+idle, true
	switch {
	case c.phase == lingering:
		due = k.lingerEnd()
	case k.deadline > 0 && !c.busy():
		due = k.deadline
	default:
		hasDeadline = false
	}
	if hasDeadline && k.underWay && due <= l.Now {
		due = l.Now + k.lingerQuiet() // No event says when the peer has taken the rest.
	}
	if c.out.sent != k.acknowledged {
		due = min(due, l.Now+idle/8)
	}
	if at, set := k.timer.When(); !set || due < at {
		l.Timers.Set(&k.timer, due)
	}
}

func (k *clock) lingerQuiet() time.Duration {
	if k.conn.Draining() {
		return lingerQuietDraining
	}
	return lingerQuiet
}

func (k *clock) lingerEnd() time.Duration { return min(k.progressed+k.lingerQuiet(), k.deadline) }

func (k *clock) Expire() {
	c, l := k.conn, k.conn.loop
	k.checkDelivery()
	k.progressed = max(k.progressed, k.waitedUntil())
	stalled := l.Now >= k.progressed+l.server.config.IdleTimeout
	switch {
	case k.underWay || c.busy():
		if stalled {
			c.reset()
		}
	case c.phase == lingering:
		if l.Now >= k.lingerEnd() {
			c.end()
		}
	case k.deadline > 0:
		if l.Now >= k.deadline {
			k.deadline, k.progressed, c.needsServe = passed, l.Now, true
		}
	case stalled:
		c.end()
	}
	c.advance()
}

func (k *clock) checkDelivery() {
	c, engine := k.conn, k.conn.loop.Engine
	if c.out.sent == k.acknowledged {
		return
	}
	waiting := int64(engine.Unacknowledged(c.socket))
	acknowledged := c.out.sent - waiting
	// Acknowledgements of a reply that finished before this check do not reset the idle time.
	if acknowledged != k.acknowledged && (waiting > 0 || k.underWay || c.out.pending()) {
		k.progressed = c.loop.Now
	}
	k.acknowledged, k.underWay = acknowledged, waiting > 0
	if !k.underWay && !c.out.pending() {
		c.out.restoreQueue()
	}
	if k.underWay && c.in.ended && engine.Broken(c.socket) {
		c.fail() // There may be no operation in flight that would report the reset.
	}
}

// waitedUntil returns the latest time at which one of the server's own queues or limits held the connection back.
func (k *clock) waitedUntil() time.Duration {
	c := k.conn
	if c.seat.Waiting() {
		return c.loop.Now
	}
	until := max(c.opening.WaitedUntil(), c.out.ticket.WaitedUntil())
	if c.out.hasBody() {
		until = max(until, c.out.body().WaitedUntil())
	}
	for t := range c.transfers.All {
		until = max(until, t.waitedUntil())
	}
	return until
}
