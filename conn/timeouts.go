package conn

import "time"

const (
	// A lingering close ends when the peer closes, or has been quiet for
	// lingerQuiet, or after lingerLimit. It goes on while the peer is taking output.
	lingerQuiet         = time.Second
	lingerQuietDraining = 200 * time.Millisecond
	lingerLimit         = 5 * time.Second

	// longestWait keeps sums of times from overflowing.
	longestWait = 50 * 365 * 24 * time.Hour
)

// clock is a connection's sense of time. Its one timer is only ever moved
// earlier, and looks again when it expires: so a request costs no timer work.
type clock struct {
	timer      timer
	progressed time.Duration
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
	if c.clock.deadline > 0 && !c.clock.underWay && !c.busy() {
		c.clock.progressed = c.loop.now // The wait under the last deadline does not count as idle.
	}
	c.clock.deadline = 0
	if d != 0 {
		c.clock.deadline = max(c.loop.now+min(d, longestWait), 1)
	}
}

// Expired reports whether the deadline has passed.
func (c *Conn) Expired() bool { return c.clock.deadline == passed }

// passed is the deadline once the handler is to know of it.
const passed = -1

// watch makes sure that the timer expires in time for the next decision.
func (c *Conn) watch() {
	l, k := c.loop, &c.clock
	idle := l.server.config.IdleTimeout
	due := k.progressed + idle
	if c.phase == lingering {
		if due = c.lingerEnd(); k.underWay && due <= l.now {
			due = l.now + c.lingerQuiet()
		}
	} else if k.deadline > 0 && !c.busy() {
		if due = k.deadline; k.underWay && due <= l.now {
			due = l.now + c.lingerQuiet() // No event says when the peer has taken the rest.
		}
	}
	if c.out.sent != k.acknowledged {
		due = min(due, l.now+idle/8)
	}
	if at, set := k.timer.When(); !set || due < at {
		l.timers.Set(&k.timer, due)
	}
}

func (c *Conn) lingerQuiet() time.Duration {
	if c.Draining() {
		return lingerQuietDraining
	}
	return lingerQuiet
}

func (c *Conn) lingerEnd() time.Duration {
	return min(c.clock.progressed+c.lingerQuiet(), c.clock.deadline)
}

func (c *Conn) expire() {
	l, k := c.loop, &c.clock
	c.checkDelivery()
	if c.heldBack() {
		k.progressed = l.now
	}
	stalled := l.now >= k.progressed+l.server.config.IdleTimeout
	switch {
	case k.underWay || c.busy():
		if stalled {
			c.reset()
		}
	case c.phase == lingering:
		if l.now >= c.lingerEnd() {
			c.end()
		}
	case k.deadline > 0:
		if l.now >= k.deadline {
			k.deadline, k.progressed, c.unseen = passed, l.now, true
		}
	case stalled:
		c.end()
	}
	c.advance()
}

func (c *Conn) checkDelivery() {
	k := &c.clock
	if c.out.sent == k.acknowledged {
		return
	}
	waiting := int64(c.loop.engine.Unacknowledged(c.socket))
	if acknowledged := c.out.sent - waiting; acknowledged != k.acknowledged {
		// A reply that went through long ago is no news.
		if k.acknowledged = acknowledged; waiting > 0 || k.underWay || c.out.pending() {
			k.progressed = c.loop.now
		}
	}
	k.underWay = waiting > 0
	if !k.underWay && !c.out.pending() {
		c.giveUpDepth()
	}
	if k.underWay && c.in.ended && c.loop.engine.Broken(c.socket) {
		c.fail() // There may be no operation in flight that would report the reset.
	}
}

// heldBack reports whether the connection is idle only because the server has
// made it queue.
func (c *Conn) heldBack() bool {
	return c.opening.awaited != nil && c.opening.awaited.step == parked ||
		c.member != nil && c.member.holdsBack() ||
		c.out.stream != nil && c.out.stream.moving()
}
