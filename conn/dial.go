package conn

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/loop"
)

// maxDials is the limit on Config.Dials.
const maxDials = 64

var errCannotDial = errors.New("only a client's open connection may dial, Config.Dials at a time")

// A dialGroup is a client's connection with those that it has dialed. The client's slot stays
// taken until all have closed, so there is always a slot for a dial that Config.Dials allows.
type dialGroup struct {
	client *Conn
	dialed []*Conn
}

// A connectAttempt is the wait for a dialed connection's peer.
type connectAttempt struct {
	conn  *Conn
	timer loop.Timer
}

// Dial starts to connect to a *net.TCPAddr or a *net.UnixAddr, and returns the new connection. It
// belongs to the same loop and the same Handler, which may set its State and write to it at once.
// Serve is called for it when it is connected. If that fails, or takes longer than
// [Config.HandshakeTimeout], only Closed is called, and DialError says why.
//
// A connection and those that it has dialed may each be used while the Handler is called for
// another of them. Use the other's Waker afterwards, so that the loop acts on what was done. They are idle only
// when all are, and are then reset. Each must be closed. No limit of [Config.Sharing] applies to a dialed connection.
func (c *Conn) Dial(address net.Addr) (*Conn, error) {
	l, group := c.loop, c.group
	if group == nil {
		group = &dialGroup{client: c}
	}
	if c.phase != active || c.surplus || group.client != c || len(group.dialed) == l.server.config.Dials {
		return nil, dialError(address, errCannotDial)
	}
	to, err := sockaddrOf(address)
	if err != nil {
		return nil, dialError(address, err)
	}
	fd, err := l.Engine.Connect(to)
	if err != nil {
		return nil, dialError(address, err)
	}

	d := l.slots.takeUncounted()
	c.group, d.group, group.dialed = group, group, append(group.dialed, d)
	d.peer, d.listener = peerOf(address), nil
	activate(d, fd)
	d.seat.Take(netip.Addr{}) // The slot's last client must not be mistaken for this connection's.
	d.connecting = &connectAttempt{conn: d}
	d.connecting.timer.Value = d.connecting
	l.Timers.Set(&d.connecting.timer, l.Now+l.server.config.HandshakeTimeout)
	d.out.submit(awaitingConnect, aio.Op{Kind: aio.Writable})
	return d, nil
}

func dialError(address net.Addr, err error) error {
	return fmt.Errorf("conn: dial %v: %w", address, err)
}

func sockaddrOf(address net.Addr) (unix.Sockaddr, error) {
	switch a := address.(type) {
	case *net.UnixAddr:
		return &unix.SockaddrUnix{Name: a.Name}, nil
	case *net.TCPAddr:
		switch ip := peerOf(a).Addr(); {
		case ip.Is4():
			return &unix.SockaddrInet4{Addr: ip.As4(), Port: a.Port}, nil
		case ip.Is6() && a.Zone == "":
			return &unix.SockaddrInet6{Addr: ip.As16(), Port: a.Port}, nil
		}
		return nil, errors.New("it needs an IP address, without a zone")
	}
	return nil, errors.New("it is neither a TCP nor a Unix address")
}

// peerOf returns what RemoteAddr gives for a dialed connection.
func peerOf(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	peer := tcp.AddrPort() // It is the zero value for nil.
	return netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port())
}

// finish is called with the result of the wait, or with ETIMEDOUT.
func (a *connectAttempt) finish(err error) {
	c := a.conn
	if err != nil {
		c.DialError = err
		c.end()
		return
	}
	a.stop()
	c.clock.lastProgress, c.needsServe = c.loop.Now, true
}

func (a *connectAttempt) stop() {
	a.conn.loop.Timers.Stop(&a.timer)
	a.conn.connecting = nil
}

func (a *connectAttempt) Expire() {
	a.finish(unix.ETIMEDOUT)
	a.conn.advance()
}

// isDialed reports whether c is one of the group's dialed connections. The group may be nil.
func (g *dialGroup) isDialed(c *Conn) bool { return g != nil && g.client != c }

// lastProgress returns the latest time at which any of the group was not idle.
func (g *dialGroup) lastProgress() time.Duration {
	latest := g.client.clock.lastProgress
	for _, d := range g.dialed {
		if d.connecting != nil {
			return d.loop.Now
		}
		latest = max(latest, d.clock.lastProgress)
	}
	return latest
}

// leave frees the slots that are no longer needed, once c's socket is closed.
func (g *dialGroup) leave(c *Conn) {
	slots := &c.loop.slots
	if c != g.client {
		g.dialed = slices.DeleteFunc(g.dialed, func(d *Conn) bool { return d == c })
		c.group, c.DialError = nil, nil
		slots.putUncounted(c)
	}
	if g.client.phase == vacant && len(g.dialed) == 0 {
		g.client.group = nil
		slots.put(g.client)
	}
}
