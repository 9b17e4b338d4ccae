package sim

import (
	"bytes"
	"hash/crc32"
	"io"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// firstSocket is higher than any real descriptor.
const firstSocket = 1 << 24

type network struct {
	sockets map[int32]*Client
	backlog []*Client
	accepts []*pendingOp

	// Dialed is given the far end of each connection that the server makes. Without it, they are refused.
	Dialed func(*Client)
}

// A Client is the far end of a connection. None of its methods waits.
type Client struct {
	// Changed is called when there may be more to read.
	Changed func()

	// Broken is set when a fault has reset the connection.
	Broken bool

	// ClosedAt is when the server closed its socket, or zero if it has not.
	ClosedAt time.Duration

	// UnsentLimit is the limit that the server has set, or zero. It is only recorded.
	UnsentLimit int

	world   *World
	corked  bool
	pushed  bool // Nothing has been sent since the last push.
	address netip.AddrPort
	window  int // How many bytes the server can send before the client reads.

	toServer                 []byte
	toClient                 bytes.Buffer
	clientEnded, serverEnded bool
	accepted, serverClosed   bool
	reset, resetOnClose      bool
	incoming, outgoing       *pendingOp
}

// Dial connects from an IPv4 address.
func (w *World) Dial(from netip.AddrPort, window int) *Client {
	c := &Client{world: w, address: from, window: window}
	w.backlog = append(w.backlog, c)
	for _, p := range w.accepts {
		p.retry()
	}
	w.accepts = w.accepts[:0]
	return c
}

// Accepted reports whether the server has taken the connection.
func (c *Client) Accepted() bool { return c.accepted }

// Corked reports whether the server would hold back a packet that is not full.
func (c *Client) Corked() bool { return c.corked && !c.pushed }

// Write sends p. As with TCP, writing to a socket that is closed resets it.
func (c *Client) Write(p []byte) {
	if c.serverClosed {
		c.Reset()
	}
	c.toServer = append(c.toServer, p...)
	c.incoming.retry()
}

// Read returns up to most bytes, which last until the next event. With none, a nil
// error means that more may come.
func (c *Client) Read(most int) ([]byte, error) {
	switch {
	case c.reset:
		return nil, unix.ECONNRESET
	case c.toClient.Len() == 0 && c.serverEnded:
		return nil, io.EOF
	}
	data := slices.Clip(c.toClient.Next(most))
	if c.writable() {
		c.outgoing.retry()
	}
	return data, nil
}

// CloseWrite ends the client's sending side.
func (c *Client) CloseWrite() {
	c.clientEnded = true
	c.incoming.retry()
}

// Reset breaks the connection, and drops what the client has not read.
func (c *Client) Reset() {
	c.reset, c.toClient = true, bytes.Buffer{}
	c.incoming.retry()
	c.outgoing.retry()
	c.changed()
}

func (c *Client) writable() bool { return c.toClient.Len() <= c.window/2 }

func (c *Client) changed() {
	if c.Changed != nil {
		c.world.After(0, c.Changed)
	}
}

func (c *Client) endOutput() {
	c.serverEnded = true
	c.changed()
}

func (w *World) accept(p *pendingOp) {
	if len(w.backlog) == 0 {
		p.parked = true
		w.accepts = append(w.accepts, p)
		return
	}
	if w.chance(w.Faults.NoFiles) {
		p.finish(0, unix.EMFILE)
		return
	}
	c := w.backlog[0]
	w.backlog, c.accepted = w.backlog[1:], true
	p.op.Peer.Set(c.address)
	p.finish(int(w.addSocket(c)), 0)
}

// addSocket reuses the lowest free number, as the kernel does.
func (w *World) addSocket(c *Client) int32 {
	fd := int32(firstSocket)
	for w.sockets[fd] != nil {
		fd++
	}
	w.sockets[fd] = c
	return fd
}

func (e *engine) Connect(unix.Sockaddr) (int32, error) {
	w := e.world
	if w.chance(w.Faults.NoFiles) {
		return 0, unix.EMFILE
	}
	c := &Client{world: w, window: 1 + w.Rand.IntN(256<<10), accepted: true, reset: w.Dialed == nil}
	if w.Dialed != nil {
		w.Dialed(c)
	}
	return w.addSocket(c), nil
}

func (e *engine) ConnectError(s aio.Socket) error {
	if e.socket(s).reset {
		return unix.ECONNREFUSED
	}
	return nil
}

func (e *engine) RecvNow(s aio.Socket, buf []byte) int {
	c := e.socket(s)
	if c.incoming != nil {
		e.world.Fail("RecvNow was called with a Recv in flight")
	}
	if c.reset {
		return 0
	}
	n := copy(buf, c.toServer[:e.world.shorten(min(len(c.toServer), len(buf)))])
	c.toServer = c.toServer[n:]
	return n
}

func (c *Client) side(p *pendingOp) **pendingOp {
	if p.submitted.Kind == aio.Recv {
		return &c.incoming
	}
	return &c.outgoing
}

func (c *Client) register(p *pendingOp) {
	if *c.side(p) != nil || p.submitted.Kind == aio.Close && c.incoming != nil {
		c.world.Fail("a %v was submitted while the socket had another operation in flight", p.submitted.Kind)
	}
	*c.side(p) = p
}

func (c *Client) unregister(p *pendingOp) { *c.side(p) = nil }

// serve does the server's operation on the connection.
func (c *Client) serve(p *pendingOp) {
	w, op := c.world, p.op
	if !c.reset && w.chance(w.Faults.Reset) {
		c.Broken = true
		c.Reset()
	}
	switch kind := p.submitted.Kind; {
	case kind == aio.Close:
		delete(w.sockets, p.submitted.Socket.FD)
		c.serverClosed, c.ClosedAt = true, w.now
		if c.resetOnClose || len(c.toServer) > 0 {
			c.Reset()
		}
		c.endOutput()
		p.finish(0, 0)
	case kind == aio.Writable:
		p.parked = !c.reset && !c.writable()
		if !p.parked {
			p.finish(0, 0)
		}
	case c.reset:
		p.finish(0, unix.ECONNRESET)
	case kind == aio.Recv:
		p.parked = len(c.toServer) == 0 && !c.clientEnded
		if !p.parked {
			n := w.shorten(min(len(c.toServer), p.engine.MaxRecv()))
			op.Buf, c.toServer = slices.Clone(c.toServer[:n]), c.toServer[n:]
			p.finish(n, 0)
		}
	case kind == aio.SendFile || kind == aio.Splice:
		w.sendFile(p)
	default:
		if crc32.ChecksumIEEE(bytesToSend(&p.submitted)) != p.checksum {
			w.Fail("a buffer changed while a send had it")
		}
		p.parked = c.room() == 0 && p.submitted.Flags&aio.NoWait == 0
		if !p.parked {
			p.finish(c.take(bytesToSend(&p.submitted)))
		}
	}
}

func bytesToSend(op *aio.Op) []byte {
	if len(op.Head) == 0 {
		return op.Buf
	}
	return slices.Concat(op.Head, op.Buf)
}

func (c *Client) room() int { return c.window - c.toClient.Len() }

func (c *Client) take(data []byte) (int, unix.Errno) {
	switch {
	case c.reset || c.serverEnded:
		return 0, unix.EPIPE
	case c.room() == 0:
		return 0, unix.EAGAIN
	}
	n := c.world.shorten(min(len(data), c.room()))
	c.toClient.Write(data[:n])
	c.pushed = false
	c.changed()
	return n, 0
}
