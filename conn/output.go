package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/transfer"
)

// batchSize is how much output makes a connection Full. It limits what one connection writes in a
// turn.
const batchSize = 64 << 10

// output is what a connection has still to send: bytes, with transfers among them.
type output struct {
	conn *Conn

	op       aio.Op // A connection has one outgoing operation at a time.
	purpose  purpose
	inFlight bool

	bytes    []byte
	taken    int    // How many of bytes the socket has accepted.
	replaced []byte // The previous buffer of bytes, while a send in flight still reads it.
	bodies   []body
	done     int // How many of bodies are completely sent.

	// Ciphertext has its own buffers, and is sent before any other output.
	sealed        []byte
	sealedSending []byte // The ciphertext that is being sent. New ciphertext goes to the buffer above.
	sealedTaken   int    // How many bytes of sealedSending the socket has accepted.

	ticket fair.Ticket     // It limits what Write and SendFile add.
	meter  *transfer.Meter // The last body's meter, while that body is sent but not yet acknowledged.

	socketQueue
	totals
}

// totals is the part of output that is reset for each new client.
type totals struct {
	written int64
	sent    int64
	lost    int64 // Bytes that the socket accepted and will never transmit.
	prepaid int64 // How many of the unsent bytes came from transfers, which have applied the rate already.
	blocked bool  // The socket is full.

	headWaits bool // The unsent bytes wait for a piece of the first body. See sendWithBody.
	alerting  bool // Kernel TLS has still to pass the last alert to TCP.

	// lastBatch is how many bytes the buffer last held. The next starts at that size, so it seldom has to grow.
	lastBatch int

	halfClose    halfClose
	expectsInput bool // The handler has closed before the end of a message.

	window      int // See sendWindow.
	windowUntil time.Duration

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
	return o.taken < len(o.bytes) || o.hasBody() || o.sealed != nil || o.sealedSending != nil || o.alerting
}

func (o *output) hasBody() bool { return o.done < len(o.bodies) }

// body returns the first body that is not completely sent.
func (o *output) body() *body { return &o.bodies[o.done] }

// Write adds a copy of p to the output, which is sent when Serve returns. It
// takes any amount and never fails: see Full.
func (c *Conn) Write(p []byte) (int, error) {
	if c.out.takesOutput() {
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

// batchIsFull reports whether enough bytes are waiting. While the loop is short of memory any unsent
// byte is enough, so that clients that never read hold little each.
func (o *output) batchIsFull() bool {
	unsent := len(o.bytes) - o.taken
	return unsent >= batchSize || unsent > 0 && o.conn.loop.Buffers.Tight()
}

// Written returns how many bytes the handler has added to the output in all.
func (c *Conn) Written() int64 { return c.out.written }

// Sent returns how many of the Written bytes the socket has accepted. If the connection broke, it
// leaves out what the kernel never sent.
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
	size := len(old) - o.taken + more
	if !buffers.Tight() {
		size = max(size, o.lastBatch)
	}
	o.bytes = append(buffers.Get(size), old[o.taken:]...)
	for i := o.done; i < len(o.bodies); i++ {
		o.bodies[i].at -= o.taken
	}
	o.taken = 0
	if o.inFlight && (o.purpose == sendingBytes || o.op.Head != nil) && o.replaced == nil {
		o.replaced = old
	} else {
		buffers.Put(old)
	}
}

// addBody takes ownership of t. What t already has in memory is appended to the bytes at once, so that
// both go out in one send.
func (o *output) addBody(t *transfer.Transfer) {
	if !o.takesOutput() {
		t.Close()
		return
	}
	o.written += t.Remaining()
	if t.Metered() {
		o.stopMeter()
		o.meterEnd = o.written
	}
	isFirst := !o.hasBody()
	if isFirst && o.copyWhole(t) {
		return
	}
	o.bodies = append(o.bodies, body{t, len(o.bytes), o.written})
	t.Start(o)
	if isFirst {
		o.pullBody()
	}
}

// copyWhole copies and closes a body that needs no sink, and reports whether t is one.
func (o *output) copyWhole(t *transfer.Transfer) bool {
	whole := t.TakeAll()
	if whole == nil {
		return false
	}
	o.addBytes(whole)
	o.prepaid += int64(len(whole))
	t.Close()
	return true
}

// finishBody removes the first body, after its last piece.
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

// cancel releases the output's quota, slots and meters when the connection will send no more.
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
	o.lastBatch = min(len(o.bytes), batchSize)
	buffers.Put(o.bytes)
	buffers.Put(o.sealed)
	buffers.Put(o.sealedSending)
	o.sealed, o.sealedSending, o.sealedTaken = nil, nil, 0
	o.bytes, o.taken, o.bodies, o.done = nil, 0, o.bodies[:0], 0
}
