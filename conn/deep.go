package conn

import "github.com/ringserve/ringserve/internal/aio"

// A long cached transfer is cheapest when its socket holds megabytes and sends only
// full packets: the kernel then transmits as acknowledgements come, and the loop is
// seldom woken. But what a socket holds pins the page cache if the client stalls.
// So only as many connections have a deep queue as a small part of memory allows.
const (
	deepQueue     = 4 << 20
	deepMemoryCut = 16 // The part of memory that all deep queues may pin.
)

// socketQueue is how a connection's socket is set.
type socketQueue struct {
	deep, corked bool
	emptying     bool // It is writable only when nothing is unsent: see holdLastByte.
}

// deepen is called before each send from the page cache.
func (c *Conn) deepen() {
	l, o := c.loop, &c.out
	if o.corked || o.stream != nil || c.member != nil && (c.member.Queued() || l.limits.Paces()) || o.span().length < deepQueue {
		return
	}
	if !o.deep {
		if l.deepLeft == 0 {
			return
		}
		l.deepLeft--
		l.engine.LimitUnsent(c.socket, deepQueue)
	}
	o.deep, o.corked = true, true
	l.engine.Cork(c.socket, true)
}

// uncork lets the last part of a packet go.
func (c *Conn) uncork() {
	if c.out.corked {
		c.out.corked = false
		c.loop.engine.Cork(c.socket, false)
	}
}

// giveUpDepth restores the usual limit on unsent bytes. It is for when the socket's
// queue is empty, or closed, or about to get pages that are not cached for good.
func (c *Conn) giveUpDepth() {
	o := &c.out
	c.uncork()
	if o.deep {
		c.loop.deepLeft++
	}
	if o.deep || o.emptying {
		o.deep, o.emptying = false, false
		c.loop.engine.LimitUnsent(c.socket, aio.MaxUnsent)
	}
}
