package conn

import (
	"net/netip"

	"github.com/ringserve/ringserve/internal/aio"
)

// A phase is where a connection is in its life. It only moves down this list,
// and every change is made in this file.
type phase uint8

const (
	vacant phase = iota

	// active: the handler is called.
	active

	// flushing: the handler has closed, and its last output is being sent.
	flushing

	// lingering: the peer has been told that nothing more comes. Closing with input
	// unread or still to come would reset the connection, and could destroy output
	// that the peer has not read: so input is read and dropped for a while.
	lingering

	// joining: waiting for the engine to return everything that refers to the slot.
	joining

	// closing: waiting for the socket's close.
	closing
)

func (c *Conn) init(l *loop, slot int) {
	c.loop, c.socket.Slot = l, int32(slot)
	c.in.op = aio.Op{Owner: (*receiving)(c), Kind: aio.Recv}
	c.out.op.Owner = (*sending)(c)
	c.clock.timer.Value = c
}

func (c *Conn) begin(client arrival) {
	c.socket.FD, c.peer, c.listener = client.fd, client.peer, client.listener
	c.in.op.Socket, c.out.op.Socket = c.socket, c.socket
	c.in.turn, c.clock.progressed = c.loop.turn, c.loop.now
	c.phase = active
	c.loop.work.accepted++
	config := &c.loop.server.config
	c.client, c.awaitsProxy = c.peer.Addr(), config.Proxies.Protocol && config.Proxies.Trusts(c.peer.Addr())
	if c.awaitsProxy {
		c.client = netip.Addr{}
	}
	c.joinClients()
	c.screen()
	if client.listener.tls != nil {
		c.tls = new(tlsLayer)
	}
	if c.awaitsProxy || c.tls != nil {
		c.SetDeadline(config.HandshakeTimeout)
	}
	// A client that left before its address could be had must not pass for a local one.
	if c.loop.stage == cutting || !c.peer.IsValid() && c.listener.addr.Network() != "unix" {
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

// Abort ends the connection now, with a reset, so that the peer cannot take what
// it has received for all that there was. Serve is not called again.
func (c *Conn) Abort() { c.reset() }

// notify arranges a call of Serve.
func (c *Conn) notify() {
	c.unseen = true
	c.advance()
}

// advance does whatever the connection's state allows. Every event ends here, so
// none has to know what should come next.
func (c *Conn) advance() {
	if c.member != nil {
		c.member.follow()
	}
	if c.phase == active && c.unseen && !c.busy() {
		c.serve()
	}
	c.keepInput()
	if c.phase == active || c.phase == flushing {
		c.send()
	}
	if c.phase == flushing && !c.out.pending() {
		if c.sayGoodbye() {
			c.send()
		} else {
			c.linger()
		}
	}
	if c.phase == lingering && c.in.ended {
		c.end()
	}

	switch c.phase {
	case active, flushing, lingering:
		c.receive()
		c.watch()
	case joining:
		c.join()
	case vacant, closing:
	}
	c.followMeter()
	if busy := c.phase < joining && c.busy(); busy != c.countedAs {
		if c.countedAs = busy; busy {
			c.loop.busy++
		} else {
			c.loop.busy--
		}
	}
}

func (c *Conn) busy() bool { return c.out.inFlight || c.out.pending() || c.opening.awaited != nil }

func (c *Conn) serve() {
	c.unseen = false
	if c.awaitsProxy && !c.readProxyHeader() {
		return
	}
	if c.tls != nil && !c.tls.established() {
		c.shake()
		return
	}
	unread := len(c.in.unread)
	c.loop.handler.Serve(c)
	if c.opening.awaited == nil {
		c.forgetFiles()
	}
	if left := len(c.in.unread); left > 0 && left < unread && c.phase == active && !c.busy() {
		c.Waker().Wake() // In the next turn, so that others get theirs.
	}
}

func (c *Conn) linger() {
	c.phase = lingering
	c.loop.unadmitted.addLingering(c)
	c.leaveQueues()
	if !c.in.ended {
		c.loop.engine.CloseWrite(c.socket)
		c.clock.deadline = c.loop.now + lingerLimit
	}
}

// reset is end, but drops what the peer has not taken.
func (c *Conn) reset() {
	if c.phase != vacant && c.phase < joining {
		c.loop.engine.ResetOnClose(c.socket)
		c.fail()
	}
}

// fail is end, for a connection whose last bytes may never leave.
func (c *Conn) fail() {
	if c.phase < joining {
		o := &c.out
		o.lost = min(int64(c.loop.engine.Unsent(c.socket)+len(o.sealed)+len(o.leaving)-o.left), o.sent)
		c.end()
	}
}

// end stops all work. The caller goes on to advance.
func (c *Conn) end() {
	if c.phase >= joining {
		return
	}
	l := c.loop
	c.phase = joining
	c.generation.Add(1)
	l.timers.Stop(&c.clock.timer)
	c.unadmittedLink.Leave()
	c.leaveQueues()
	if c.in.inFlight {
		l.engine.Cancel(&c.in.op)
	}
	if c.out.inFlight {
		l.engine.Cancel(&c.out.op)
	}
	if c.out.inFlight && c.out.op.Lane != nil {
		l.engine.CloseWrite(c.socket) // It may wait for a disk, and the peer need not.
	}
}

func (c *Conn) leaveQueues() {
	c.bulkLink.Leave()
	c.stopOpening()
	c.leaveClients()
	c.stopMeter()
	if c.tls != nil {
		c.tls.leaveHandshakes()
	}
}

// join releases the connection's memory and files, but only once the kernel can
// no longer touch them.
func (c *Conn) join() {
	if c.in.inFlight || c.out.inFlight {
		return
	}
	c.phase = closing
	c.loop.handler.Closed(c)
	c.dropOutput()
	c.giveUpDepth()
	c.dropTLS()
	c.submitOutgoing(aio.Close, 0)
}

// vacate follows the socket's close.
func (c *Conn) vacate() {
	c.phase, c.State = vacant, nil
	c.in.ended = false
	c.out.totals = totals{}
	c.clock.deadline, c.clock.delivery = 0, delivery{}
	c.loop.slots.give(c)
}
