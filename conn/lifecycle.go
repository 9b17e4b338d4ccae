package conn

import (
	"net/netip"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/private"
)

// A phase is a connection's state. A connection goes through the phases in this order, and every
// transition is made in this file.
type phase uint8

const (
	vacant phase = iota

	// In active, the handler is called.
	active

	// In flushing, the handler has closed, and its last output is being sent.
	flushing

	// In lingering, the socket's sending side is shut down. Closing with input unread or still to come
	// would reset the connection, and could destroy output that the peer has not read. So input is
	// read and dropped for a while.
	lingering

	// In joining, the connection waits for every operation that refers to its slot to complete.
	joining

	// In closing, it waits for the socket's close.
	closing
)

// init is called once for each slot.
func (c *Conn) init(l *socketLoop, slot int) {
	c.loop, c.socket.Slot = l, int32(slot)
	c.in.conn, c.out.conn, c.clock.conn = c, c, c
	c.in.op = aio.Op{Owner: &c.in, Kind: aio.Recv}
	c.clock.timer.Value = &c.clock
	c.task.Init(&l.Loop, (*connWakeable)(c))
	c.seat.Init(l.limiter, &c.task)
	private.Set[connapi.Conn](c, (*protocolView)(c))
}

// activate puts a socket, accepted or dialed, into a vacant slot.
func activate(c *Conn, fd int32) {
	c.socket.FD = fd
	c.in.op.Socket, c.clock.lastProgress, c.phase = c.socket, c.loop.Now, active
	c.opening.Init(c.loop.files, &c.task)
	c.out.ticket.Init(&c.seat, &c.task)
}

func (c *Conn) begin(client acceptedSocket) {
	l, config := c.loop, &c.loop.server.config
	c.peer, c.listener = client.peer, client.listener
	activate(c, client.fd)
	l.accepted++
	if client.listener.multipath {
		l.acceptedMultipath(c.socket)
	}

	c.awaitsProxy = config.Proxies.Protocol && config.Proxies.Trusts(c.peer.Addr())
	if c.awaitsProxy {
		c.seat.Take(netip.Addr{})
	} else {
		c.seat.Take(c.peer.Addr())
	}
	l.unadmitted.addIfRefused(c)
	if client.listener.tls != nil {
		c.tls = &tlsLayer{conn: c}
	}
	if c.awaitsProxy || c.tls != nil {
		c.SetDeadline(config.HandshakeTimeout)
	}
	// A client that disconnected before its address could be read must not be mistaken for one on a
	// Unix socket.
	if l.stage == aborting || !c.peer.IsValid() && c.listener.addr.Network() != "unix" {
		c.reset()
	}
	c.notify()
}

// Close ends the connection once all output is sent. Serve is not called again.
func (c *Conn) Close() {
	if c.phase == active {
		c.phase = flushing
	}
}

// Abort resets the connection now, so that the peer cannot mistake what it has received for the
// complete output. Serve is not called again. If a disk holds up a SendFile for half a second more,
// the peer sees the stream end instead.
func (c *Conn) Abort() { c.reset() }

// notify arranges a call of Serve.
func (c *Conn) notify() {
	c.needsServe = true
	c.advance()
}

// advance does whatever the connection's state allows. Every event handler calls it last, so none of
// them has to know the next step.
func (c *Conn) advance() {
	if c.streams != nil {
		c.clock.excludeQuietTime()
	}
	c.out.checkClaim()
	if c.seat.NewlyBanned() {
		c.loop.unadmitted.addIfRefused(c)
	}
	if c.needsServe && c.mayServe() {
		c.serve()
	}
	if c.streams != nil && c.phase == flushing {
		c.streams.CloseAll() // After a TLS error they are still open, and what they write would be dropped.
	}
	c.in.keep()
	c.out.startSend()
	c.out.finishHalfClose()
	if c.phase == flushing && !c.out.pending() && c.connecting == nil {
		if c.tls.sendCloseNotify() {
			c.out.startSend()
		} else {
			c.linger()
		}
	}
	if c.phase == lingering && c.in.ended {
		c.end()
	}
	switch c.phase {
	case active, flushing, lingering:
		c.in.startReceive()
		c.clock.setTimer()
	case joining:
		c.join()
	case vacant, closing:
	}

	if busy := countsAsBusy(c); busy != c.countedAsBusy {
		c.countedAsBusy = busy
		if busy {
			c.loop.busy++
		} else {
			c.loop.busy--
		}
	}
}

// countsAsBusy is false for a connection that carries streams, since Stats counts those instead.
func countsAsBusy(c *Conn) bool {
	return c.phase < joining && c.busy() && (c.streams == nil || c.phase != active)
}

// busy reports whether the connection has output to send, or waits for Open.
func (c *Conn) busy() bool { return c.out.inFlight || c.out.pending() || c.opening.Pending() }

func (c *Conn) mayServe() bool {
	return c.phase == active && (c.duplex && c.connecting == nil || !c.busy())
}

func (c *Conn) serve() {
	c.needsServe, c.in.paused = false, false
	c.clock.excludeDeadlineWait()
	if c.awaitsProxy && !c.readProxyHeader() {
		return
	}
	if c.tls.inHandshake() {
		c.tls.serveHandshake()
		return
	}
	unread := len(c.in.unread)
	c.loop.handler.Serve(c)
	c.opening.Forget()
	if left := len(c.in.unread); left > 0 && left < unread && c.mayServe() {
		c.task.Waker().Wake() // Serve continues in the next turn, so that other connections are served first.
	}
}

func (c *Conn) linger() {
	c.phase = lingering
	c.leaveQueues()
	c.loop.unadmitted.addLingering(c)
	if !c.in.ended {
		c.loop.Engine.CloseWrite(c.socket)
		c.clock.deadline = c.loop.Now + lingerLimit
	}
}

// reset is like end, but also discards what the peer has not received, and sends a reset.
func (c *Conn) reset() {
	if c.phase != vacant && c.phase < joining {
		c.loop.Engine.ResetOnClose(c.socket)
		c.fail()
	}
}

// fail is like end, but first records how many bytes the socket may never transmit.
func (c *Conn) fail() {
	if c.phase < joining {
		o := &c.out
		o.lost = min(int64(c.loop.Engine.Unsent(c.socket)+o.unsentCiphertext()), o.sent)
		c.end()
	}
}

// end stops all work. The caller then calls advance.
func (c *Conn) end() {
	if c.phase >= joining {
		return
	}
	l := c.loop
	c.phase = joining
	c.task.Invalidate()
	l.Timers.Stop(&c.clock.timer)
	c.unadmittedLink.Leave()
	c.leaveQueues()
	c.seat.Leave()
	if c.connecting != nil {
		c.connecting.stop()
	}
	if c.in.inFlight {
		l.Engine.Cancel(&c.in.op)
	}
	if c.out.inFlight {
		l.Engine.Cancel(&c.out.op)
	}
	if c.out.inFlight && c.out.op.Lane != nil {
		l.Timers.Set(&c.clock.timer, l.Now+laneWait)
	}
}

func (c *Conn) leaveQueues() {
	c.opening.Cancel()
	c.out.cancel()
	if c.streams != nil {
		c.streams.CloseAll()
	}
	for t := range c.transfers.All {
		t.cancel()
	}
	if c.tls != nil {
		c.tls.leaveHandshakes()
	}
}

// join releases the connection's memory and files, once the kernel can no longer touch them.
func (c *Conn) join() {
	if c.in.inFlight || c.out.inFlight {
		return
	}
	c.phase = closing
	c.loop.Timers.Stop(&c.clock.timer)
	c.in.keep()
	c.out.release()
	c.loop.handler.Closed(c)
	for t := range c.transfers.All {
		t.Close()
	}
	c.out.restoreQueue()
	if c.tls != nil && c.tls.session != nil {
		c.tls.session.Close()
	}
	c.tls = nil
	c.out.submit(closingSocket, aio.Op{Kind: aio.Close})
}

// vacate frees the connection's slot, once its socket is closed.
func (c *Conn) vacate() {
	c.phase, c.State, c.streams = vacant, nil, nil
	c.duplex, c.awaitsProxy = false, false
	c.in.ended, c.in.paused = false, false
	c.out.totals = totals{}
	c.clock.deadline, c.clock.delivery = 0, delivery{}
	if c.group == nil {
		c.loop.slots.put(c)
	} else {
		c.group.leave(c)
	}
}
