package conn

import "github.com/ringserve/ringserve/internal/aio"

// sendfile queues the page cache's own pages, and truncating a file zeroes the rest
// of the page that it cuts. If the socket already had the whole span, the client
// would get those zeros in a response of the right length. So the last byte of a long
// span waits until the socket has transmitted the rest. If the file has shrunk by
// then, reading that byte fails, and the connection ends short.
//
// Short spans are left out, because a second send would add much to their cost.

// isShort reports whether the whole span, with what has been sent of it, is at most shortSpan.
func (s *span) isShort() bool { return s.offset+s.length-s.start <= shortSpan }

// withoutLastByte limits the length of a send from the page cache.
func (s *span) withoutLastByte(length int) int {
	if s.isShort() || s.length == 1 {
		return length
	}
	return int(min(int64(length), s.length-1))
}

// holdLastByte reports whether only the last byte of the current span is left, and
// it must wait. The socket then becomes writable when it has nothing left to transmit.
func (c *Conn) holdLastByte() bool {
	o, engine := &c.out, c.loop.engine
	if o.span().length > 1 || o.span().isShort() || c.tls != nil {
		return false
	}
	if o.emptying {
		c.giveUpDepth()
		return false
	}
	c.uncork()
	if engine.Unsent(c.socket) == 0 {
		return false
	}
	o.emptying = true
	engine.LimitUnsent(c.socket, 1)
	c.submitOutgoing(aio.Writable, 0)
	return true
}
