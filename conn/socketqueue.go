package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/transfer"
)

// A long cached transfer is cheapest when its socket holds megabytes and sends only full packets. The
// kernel then transmits as acknowledgements come, and the loop is seldom woken. But what a socket
// holds pins the page cache if the client stalls. So the number of connections with a deep queue is
// limited by a fraction of memory.
const (
	deepQueue       = 4 << 20
	deepMemoryShare = 16 // All deep queues together may pin 1/deepMemoryShare of memory.
)

// Without a cork, an acknowledgement during a sendfile pushes out a partial packet. So the socket is
// corked for a cached span above corkAbove. It stays corked for the next, and is pushed after each.
const corkAbove = 64 << 10

// socketQueue records the options that are set on a connection's send queue.
type socketQueue struct {
	deep, corked bool
	spanLeft     int64 // The Cached of the piece that is being sent.
	flushing     bool  // The socket is writable only when it has nothing left to transmit.
}

// fitQueueTo deepens and corks the send queue for a long cached span, and restores it for an uncached
// one. It is called before each piece is sent.
func (o *output) fitQueueTo(piece *transfer.Piece) {
	if o.conn.tls.inKernel() {
		return // The queue would hold ciphertext, which no other connection shares.
	}
	l, socket := o.conn.loop, o.conn.socket
	if piece.Cached == 0 {
		o.restoreQueue()
	}
	o.spanLeft = piece.Cached
	if piece.Cached >= deepQueue && !o.deep && l.deepQueuesLeft > 0 {
		l.deepQueuesLeft--
		o.deep = true
		l.Engine.LimitUnsent(socket, deepQueue)
	}
	if piece.Cached > corkAbove && !o.corked {
		o.corked = true
		l.Engine.Cork(socket, true)
	}
}

// pushAfterSpan sends the last packet of a span, if the n bytes that were just sent have ended it.
func (o *output) pushAfterSpan(n int) {
	if o.corked && int64(n) == o.spanLeft {
		o.conn.loop.Engine.Push(o.conn.socket)
	}
}

// windowLifetime is how long a busy connection's window is not asked for again.
const windowLifetime = 100 * time.Millisecond

// sendWindow returns how many bytes the socket would transmit at once.
func (o *output) sendWindow() int {
	if l := o.conn.loop; l.Now >= o.windowUntil {
		o.window, o.windowUntil = l.Engine.Window(o.conn.socket), l.Now+windowLifetime
	}
	return o.window
}

// flushSocket makes the output wait until the socket has transmitted all that it holds.
func (o *output) flushSocket() {
	if o.conn.tls.inKernel() {
		return // What the socket holds is encrypted already, so a change to the file cannot reach it.
	}
	engine, socket := o.conn.loop.Engine, o.conn.socket
	o.uncork()
	if engine.Unsent(socket) > 0 {
		o.flushing, o.blocked = true, true
		engine.LimitUnsent(socket, 1)
	}
}

// pushKernelRecords is called before a wait for room. After a sendfile that stopped short, kernel TLS may
// leave TCP waiting for more with a full queue and nothing in transit (seen on Linux 6.1), which never ends.
func (o *output) pushKernelRecords() {
	if c := o.conn; c.tls.inKernel() {
		c.loop.Engine.Cork(c.socket, false)
	}
}

// endFlush is called when the socket has become writable.
func (o *output) endFlush() {
	if o.flushing {
		o.restoreQueue()
	}
}

// uncork allows the socket to send a partial packet.
func (o *output) uncork() {
	if o.corked {
		o.corked = false
		o.conn.loop.Engine.Cork(o.conn.socket, false)
	}
}

// restoreQueue restores the usual limit on unsent bytes. It is called when the socket's queue is
// empty, when the socket closes, and before sending pages that will not stay cached.
func (o *output) restoreQueue() {
	l := o.conn.loop
	o.uncork()
	if o.deep {
		l.deepQueuesLeft++
	}
	if o.deep || o.flushing {
		o.deep, o.flushing = false, false
		l.Engine.LimitUnsent(o.conn.socket, aio.MaxUnsent)
	}
}
