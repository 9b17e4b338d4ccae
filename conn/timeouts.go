package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/loop"
)

// A lingering close ends when the peer closes, or has sent nothing for lingerQuiet, or after
// lingerLimit. It is extended while the peer is still receiving output.
const (
	lingerQuiet         = time.Second
	lingerQuietDraining = 200 * time.Millisecond
	lingerLimit         = 5 * time.Second
)

// laneWait is how long an ended connection waits for its operation in a lane. It then shuts its sending
// side down, so that the peer does not wait for a disk too. Doing that at once would put a clean end before
// every reset. It is less than abandonAfter.
const laneWait = 500 * time.Millisecond

// deadlineExpired is the value of clock.deadline for which Expired is true.
const deadlineExpired = -1

// clock holds a connection's timeouts. Its one timer is only ever moved earlier,
// and checks again when it expires, so a request costs no timer work.
type clock struct {
	conn         *Conn
	timer        loop.Timer
	lastProgress time.Duration // The time of the last progress, from which idle time counts.
	deadline     time.Duration // The handler's deadline, or the end of lingering, or zero.
	hadOutput    bool          // The connection was busy when its timer was last set.
	delivery
}

// delivery is the kernel's latest report on the bytes that the socket has accepted. Progress is
// measured by what the peer acknowledges, since a slow reader can leave a large socket buffer
// unwritable for longer than any timeout.
type delivery struct {
	acknowledged   int64
	unacknowledged bool // Some bytes were not yet acknowledged.
}

// SetDeadline asks for a call of Serve after d, in which Expired is true. Until
// then the connection may be idle for longer than IdleTimeout. A deadline waits
// for earlier output to reach the peer. It replaces any other; zero clears it.
func (c *Conn) SetDeadline(d time.Duration) {
	k, now := &c.clock, c.loop.Now
	k.deadline = 0
	if d != 0 {
		k.deadline = max(now+min(d, loop.LongestWait), 1)
	}
}

// excludeDeadlineWait is called before Serve, so that the wait under a deadline does not count as idle
// even if Serve opens a file or writes before it clears the deadline.
func (k *clock) excludeDeadlineWait() {
	if k.deadline > 0 && !k.unacknowledged && !k.conn.busy() {
		k.lastProgress = k.conn.loop.Now
	}
}

// excludeQuietTime is excludeDeadlineWait for a multiplexed connection, whose streams also write outside Serve. The
// time for which it had nothing to send must not count against the output that they have just written.
func (k *clock) excludeQuietTime() {
	if c := k.conn; c.phase < lingering && !k.hadOutput && !k.unacknowledged {
		k.lastProgress = c.loop.Now
	}
}

// Expired reports whether the deadline has passed.
func (c *Conn) Expired() bool { return c.clock.deadline == deadlineExpired }

// setTimer makes sure that the timer expires in time for the next decision.
func (k *clock) setTimer() {
	c, l := k.conn, k.conn.loop
	k.hadOutput = c.busy()
	idle := l.server.config.IdleTimeout
	due, hasDeadline := k.lastProgress+idle, true
	switch {
	case c.phase == lingering:
		due = k.lingerEnd()
	case k.deadline > 0 && (!k.hadOutput || c.tls.inHandshake()):
		due = k.deadline
	default:
		hasDeadline = false
	}
	if hasDeadline && k.unacknowledged && due <= l.Now {
		due = l.Now + k.lingerQuiet() // No event reports when the peer has acknowledged the rest.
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

func (k *clock) lingerEnd() time.Duration { return min(k.lastProgress+k.lingerQuiet(), k.deadline) }

func (k *clock) Expire() {
	c, l := k.conn, k.conn.loop
	if c.phase == joining { // See laneWait.
		l.Engine.CloseWrite(c.socket)
		return
	}
	k.checkDelivery()
	if !k.unacknowledged { // A peer that leaves bytes unacknowledged is idle, whatever else the server waits for.
		k.lastProgress = max(k.lastProgress, k.waitedUntil())
	}
	stalled := l.Now >= k.lastProgress+l.server.config.IdleTimeout
	switch {
	case c.tls.inHandshake():
		if l.Now >= k.deadline {
			c.end()
		}
	case k.unacknowledged || c.busy():
		if stalled {
			c.reset()
		}
	case c.phase == lingering:
		if l.Now >= k.lingerEnd() {
			c.end()
		}
	case k.deadline > 0:
		if l.Now >= k.deadline {
			k.deadline, k.lastProgress, c.needsServe = deadlineExpired, l.Now, true
		}
	case stalled && c.group != nil:
		c.reset() // Its output may come from another of the group, and be incomplete.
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
	if acknowledged != k.acknowledged && (waiting > 0 || k.unacknowledged || c.out.pending()) {
		k.lastProgress = c.loop.Now
	}
	k.acknowledged, k.unacknowledged = acknowledged, waiting > 0
	if !k.unacknowledged && !c.out.pending() {
		c.out.restoreQueue()
	}
	if k.unacknowledged && c.in.ended && engine.Broken(c.socket) {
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
	if c.group != nil {
		until = max(until, c.group.lastProgress())
	}
	if c.out.hasBody() {
		until = max(until, c.out.body().WaitedUntil())
	}
	for t := range c.transfers.All {
		until = max(until, t.waitedUntil())
	}
	return until
}
