package conn

import (
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/transfer"
)

// batchSize is how much output makes a connection Full. It is the connection's budget for a turn.
const batchSize = 64 << 10

// output is what a connection has still to send: bytes, with transfers among them.
type output struct {
	conn *Conn

	op       aio.Op // A connection has one outgoing operation at a time.
	purpose  purpose
	inFlight bool

	bytes    []byte
	taken    int    // How many of bytes the socket has.
	replaced []byte // What bytes was before it grew, while a send still uses that.
	bodies   []body
	done     int // How many of bodies the socket has.

	// Ciphertext has buffers of its own, and goes ahead of all the rest.
	sealed  []byte
	leaving []byte // What sealed was when its send began.
	left    int    // How many of leaving the socket has.

	ticket fair.Ticket     // For what Write and SendFile add.
	meter  *transfer.Meter // That of the last body, if it is sent and the client has yet to receive it.

	socketQueue
	totals
}

// totals is the part of output that starts afresh with each client.
type totals struct {
	written int64
	sent    int64
	lost    int64 // Taken by the socket, and never to leave it.
	prepaid int64 // How many of the unsent bytes came from transfers, which have applied the rate already.
	blocked bool  // The socket is full.

	// These are positions in the output.
	meterEnd          int64 // The end of the last body that had a meter.
	claimEnd, headEnd int64 // See AdmitFile.
}

// A body is a transfer that is sent after the first `at` of the output's bytes.
type body struct {
	*transfer.Transfer
	at  int
	end int64 // Its position in the output.
}

func (o *output) pending() bool {
	return o.taken < len(o.bytes) || o.hasBody() || o.sealed != nil || o.leaving != nil
}

func (o *output) hasBody() bool { return o.done < len(o.bodies) }

// body returns the first that is unsent.
func (o *output) body() *body { return &o.bodies[o.done] }

// Write adds a copy of p to the output, which is sent when Serve returns. It
// takes any amount and never fails: see Full.
func (c *Conn) Write(p []byte) (int, error) {
	if c.phase == active {
		c.out.addBytes(p)
		c.out.written += int64(len(p))
	}
	return len(p), nil
}

// SendFile adds length bytes of f, from offset, to the output. They must lie within
// f.Size. The handler may close f at once. If the file turns out to have shrunk or
// cannot be read, the connection is closed at that point.
func (c *Conn) SendFile(f *File, offset, length int64) {
	if offset < 0 || length < 0 || length > f.Size()-offset {
		panic("conn: SendFile beyond the file")
	}
	if file := f.internal(); file.Descriptor() == nil {
		_, _ = c.Write(file.Content()[offset:][:length])
	} else if length > 0 {
		t := c.loop.transfers.New(&c.seat, length)
		t.UseTicket(&c.out.ticket)
		t.SetSpan(file, offset, length)
		c.out.addBody(t)
	}
}

// Full reports that enough output is waiting. A handler with more to write should
// return from Serve, and go on when it is called again.
func (c *Conn) Full() bool { return c.out.hasBody() || c.out.batchIsFull() }

// batchIsFull is true of any bytes while the loop's memory is tight, so that many
// clients that never read hold little each.
func (o *output) batchIsFull() bool {
	unsent := len(o.bytes) - o.taken
	return unsent >= batchSize || unsent > 0 && o.conn.loop.Buffers.Tight()
}

// Written returns how many bytes the handler has added to the output in all.
func (c *Conn) Written() int64 { return c.out.written }

// Sent returns how many of those the socket has taken. If the connection broke,
// it leaves out what the kernel never sent.
func (c *Conn) Sent() int64 { return c.out.sent - c.out.lost }

func (o *output) addBytes(p []byte) {
	if len(o.bytes)+len(p) > cap(o.bytes) {
		o.moveBytes(len(p))
	}
	o.bytes = append(o.bytes, p...)
}

// moveBytes moves the unsent bytes to a buffer that has room for more. The old
// buffer is not reused while the kernel may be reading it.
func (o *output) moveBytes(more int) {
	buffers, old := &o.conn.loop.Buffers, o.bytes
	o.bytes = append(buffers.Get(len(old)-o.taken+more), old[o.taken:]...)
	for i := o.done; i < len(o.bodies); i++ {
		o.bodies[i].at -= o.taken
	}
	o.taken = 0
	if o.inFlight && o.purpose == sendingBytes && o.replaced == nil {
		o.replaced = old
	} else {
		buffers.Put(old)
	}
}

// addBody takes over t. What t has in memory joins the bytes at once, so that it shares their send.
func (o *output) addBody(t *transfer.Transfer) {
	if o.conn.phase != active {
		t.Close()
		return
	}
	o.written += t.Remaining()
	if t.Metered() {
		o.stopMeter()
		o.meterEnd = o.written
	}
	isFirst := !o.hasBody()
	o.bodies = append(o.bodies, body{t, len(o.bytes), o.written})
	t.Start(o)
	if isFirst {
		o.pullBody()
	}
}

// finishBody follows the last piece of the first body.
func (o *output) finishBody() {
	b := o.body()
	if meter := b.DetachMeter(o); meter != nil {
		o.stopMeter()
		o.meter = meter
	}
	b.Close()
	o.done++
	if !o.hasBody() {
		o.bodies, o.done = o.bodies[:0], 0
	}
}

func (o *output) stopMeter() {
	if o.meter != nil {
		o.meter.Stop()
		o.meter = nil
	}
}

// cancel frees the output's limits when the connection will send no more.
func (o *output) cancel() {
	for _, b := range o.bodies[o.done:] {
		b.Lose(max(b.end-b.Remaining()-o.conn.Sent(), 0))
		b.Cancel()
	}
	o.endClaim()
	o.stopMeter()
}

// release frees the output's memory and files. No operation may be in flight.
func (o *output) release() {
	for _, b := range o.bodies[o.done:] {
		b.Close()
	}
	buffers := &o.conn.loop.Buffers
	buffers.Put(o.bytes)
	buffers.Put(o.sealed)
	buffers.Put(o.leaving)
	o.sealed, o.leaving, o.left = nil, nil, 0
	o.bytes, o.taken, o.bodies, o.done = nil, 0, o.bodies[:0], 0
}
