package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// refusalTime is how long a connection that would be refused has to send its
	// request, so that the handler can say why.
	refusalTime = 3 * time.Second

	// maxRefused is how many such connections there are at once, over all loops.
	maxRefused = 1024
)

// unadmitted is a loop's connections that hold a slot and do not count against their
// client's limits. Without a bound on them, one address could take every slot by sending nothing.
type unadmitted struct {
	loop      *loop
	refused   fifo.Queue[*Conn] // Admit would refuse these. Oldest first.
	lingering fifo.Queue[*Conn] // These have had their last response.
	timer     timer
}

// screen queues c if Admit would refuse it. A trusted proxy is not judged by its own address.
func (c *Conn) screen() {
	l := c.loop
	if c.phase != active || c.unadmittedLink.Queued() || !c.wouldBeRefused() || l.server.config.Proxies.Trusts(c.client) {
		return
	}
	c.refusedSince = l.now
	l.unadmitted.refused.Push(&c.unadmittedLink, c)
}

func (c *Conn) wouldBeRefused() bool {
	return c.addressRefusal().Reason != 0 || c.member != nil && c.loop.server.clients.Refuses(&c.member.Member, c.loop.now)
}

// addLingering is called when c is about to give up its place among its client's connections.
func (u *unadmitted) addLingering(c *Conn) {
	if c.unadmittedLink.Queued() || u.loop.limits.ClientConns > 0 {
		u.lingering.Push(&c.unadmittedLink, c)
	}
}

// evict closes the oldest of these connections: those that are out of time, those beyond
// maxRefused, and one more if the loop has no free slot.
func (u *unadmitted) evict() {
	l := u.loop
	needsSlot := l.slots.admitted == l.slots.limit
	for u.refused.Len() > 0 {
		c := u.refused.First()
		due := c.refusedSince + refusalTime
		// The newest connection keeps its time, or a loop with one slot could never say why it refuses.
		tooMany := u.refused.Len() > max(maxRefused/len(l.server.loops), 1) || needsSlot && u.refused.Len() > 1
		if l.now < due && !tooMany {
			l.timers.Set(&u.timer, due)
			break
		}
		c.unadmittedLink.Leave()
		if c.wouldBeRefused() {
			c.reset()
			c.advance()
			needsSlot = false
		}
	}
	if needsSlot && u.lingering.Len() > 1 {
		c := u.lingering.First()
		c.end() // The kernel still delivers what the socket holds.
		c.advance()
	}
}

// expire has nothing to do, since evict runs at the end of each turn.
func (u *unadmitted) expire() {}
