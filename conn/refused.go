package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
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
	refused   fifo.Queue[*Conn] // Admit would refuse these. The oldest is first.
	lingering fifo.Queue[*Conn] // These have had their last response.
	timer     loop.Timer
}

// addIfRefused queues c if Admit would refuse it. A trusted proxy's own address does not count.
func (u *unadmitted) addIfRefused(c *Conn) {
	l := c.loop
	if c.phase != active || c.unadmittedLink.Queued() || !c.seat.WouldRefuse() || l.server.config.Proxies.Trusts(c.seat.Address()) {
		return
	}
	c.refusedSince = l.Now
	u.refused.Push(&c.unadmittedLink, c)
}

// addLingering frees c's seat, and queues c as lingering. A connection that was admitted and expects more
// input keeps its seat instead: if it were ended early, that input would reset it and destroy its response.
func (u *unadmitted) addLingering(c *Conn) {
	refused := c.unadmittedLink.Queued()
	if c.out.expectsInput && !refused {
		return
	}
	if refused || c.loop.limiter.Limits.ClientConns > 0 {
		u.lingering.Push(&c.unadmittedLink, c)
	}
	c.seat.Leave()
}

// evict closes the oldest of these connections: those that are out of time, those beyond
// maxRefused, and one more if the loop has no free slot.
func (u *unadmitted) evict(l *socketLoop) {
	needsSlot := l.slots.admitted == l.slots.limit
	for u.refused.Len() > 0 {
		c := u.refused.First()
		due := c.refusedSince + refusalTime
		// The newest connection is never evicted early. Otherwise a loop with one slot could never
		// send a refusal.
		tooMany := u.refused.Len() > max(maxRefused/l.Count, 1) || needsSlot && u.refused.Len() > 1
		if l.Now < due && !tooMany {
			l.Timers.Set(&u.timer, due)
			break
		}
		c.unadmittedLink.Leave()
		if c.seat.WouldRefuse() {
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
