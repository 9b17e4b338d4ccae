package transfer

import (
	"time"

	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// A slow client's bytes gather outside the pool, up to SmallBlock of them, for at most gatherTime.
	// A new Receiver has that much Room.
	SmallBlock = 64 << 10
	gatherTime = 500 * time.Millisecond

	// maxBlocks lets a body fill one block while another is written and a third is hashed.
	maxBlocks = 3

	// maxGrowth is how many times larger a block may be than the last. So a client must send many
	// bytes before it can hold much of the pool.
	maxGrowth = 4

	// One call of Space offers at most maxSpace, and a turn's calls together receiveBudget.
	maxSpace      = 512 << 10
	receiveBudget = 1 << 20

	// maxSalvaged is how much a loop may hold outside the pool before Salvage drops its bytes.
	maxSalvaged = 16 << 20

	// maxDiskWait is how long a body may wait without any progress before its disk counts as hung.
	maxDiskWait = 10 * time.Minute
)

// A block is a run of a body's bytes in one buffer. It is filled, then written, then hashed.
type block struct {
	link    fifo.Link[*block]
	loan    disk.Request
	pooled  bool
	buffer  []byte // It is nil while the loan waits.
	data    []byte // The filled part. In the pool, it has the same alignment as its place in the file.
	written int    // How much of data is in the file.
	since   time.Duration
}

func (b *block) room() int { return cap(b.data) - len(b.data) }

// A Receiver writes a body to a file as it arrives. Its source gives it bytes while it has Room, and then calls End.
// It outlives the source if need be, so a client that vanishes never makes the loop wait.
type Receiver struct {
	manager *Manager
	to      Destination
	source  func()
	done    func(written int64, err error)
	task    loop.Task
	waker   loop.Waker
	client  disk.Reader

	filling             *block
	unwritten, unhashed fifo.Queue[*block]
	flush               loop.Timer
	smallBlocks         int // How many of its blocks are outside the pool.
	nextSize            int // The size of the next block in the pool, or zero if the client is slow.

	writer writer
	hasher hasher
	upkeep upkeep

	received, written int64
	lastActive        time.Duration
	ended, finished   bool
	sourceWaits       bool // It may have found no Room.
	err               error
	failed            bool // Nothing more may be written.
}

// Receive begins a body. source is woken when there is Room again. done is called on the loop when nothing
// uses the destination any more. written then counts the bytes that are in the file, which have no gap.
func (m *Manager) Receive(seat *fair.Seat, to Destination, source func(), done func(written int64, err error)) *Receiver {
	r := &Receiver{manager: m, to: to, source: source, done: done, lastActive: m.Loop.Now}
	r.task.Init(m.Loop, r)
	r.waker, r.flush.Value = r.task.Waker(), r
	r.client = disk.Reader{Client: seat.Client(), Network: seat.Network(), File: disk.FileID{Device: to.device.ID}, Waker: &r.waker}
	r.writer = writer{receiver: r, mayBeDirect: to.hasDisk}
	r.writer.turn.Reader, r.hasher.receiver, r.upkeep.receiver = &r.client, r, r
	m.receivers++
	return r
}

// Room returns how many bytes Write should be given now.
func (r *Receiver) Room() int {
	switch {
	case r.ended:
		return 0
	case r.filling != nil:
		return r.filling.room()
	case r.nextSize == 0 && r.smallBlocks == 0:
		return SmallBlock
	}
	return 0
}

// Write takes a copy of data. What exceeds Room is kept outside the pool.
func (r *Receiver) Write(data []byte) {
	for len(data) > 0 && !r.ended {
		if r.filling == nil || r.filling.buffer == nil {
			r.beginSmallBlock(max(len(data), SmallBlock))
		}
		b := r.filling
		n := copy(b.data[len(b.data):cap(b.data)], data)
		data = data[n:]
		r.add(n)
	}
}

// Salvage is Write for the last bytes of a source that cannot wait for Room. It drops them if memory is short.
func (r *Receiver) Salvage(data []byte) {
	if r.manager.smallBlockBytes < maxSalvaged {
		r.Write(data)
	}
}

// Space returns memory that the source may fill at once, in place of a Write. It may be empty.
func (r *Receiver) Space() []byte {
	b := r.filling
	if b == nil {
		return nil
	}
	return b.data[len(b.data):][:max(min(b.room(), maxSpace, r.manager.receiveBudget), 0)]
}

// Filled says that the first n bytes of Space now hold the body's next bytes.
func (r *Receiver) Filled(n int) {
	r.manager.receiveBudget -= n
	r.add(n)
}

func (r *Receiver) add(n int) {
	b, taken := r.filling, min(int64(n), r.to.Limit-r.received)
	b.data = b.data[:len(b.data)+int(taken)]
	r.received += taken
	r.manager.received += uint64(taken)
	if taken < int64(n) {
		r.End(ErrTooLarge)
	} else if b.room() == 0 {
		r.seal()
		r.advance()
	}
}

// End says that no more will come, with nil if the body is complete. What has been received is still written.
// Only the first call counts.
func (r *Receiver) End(err error) {
	if !r.ended {
		r.ended, r.err = true, err
		r.seal()
		r.advance()
	}
}

// AwaitsDisk reports whether the body is held back by the server, and not by its client.
func (r *Receiver) AwaitsDisk() bool {
	return !r.finished && r.Room() == 0 && r.manager.Loop.Now-r.lastActive < maxDiskWait
}

// Woken is called when the scheduler has granted a buffer or a turn.
func (r *Receiver) Woken() { r.proceed() }

// Expire queues a block for writing before it is full, so that a client that stalls holds no buffer.
func (r *Receiver) Expire() {
	r.seal()
	r.proceed()
}

// proceed is advance for an event that did not come from the source, which may be waiting for it.
func (r *Receiver) proceed() {
	if r.finished {
		return
	}
	r.advance()
	if r.sourceWaits && r.Room() > 0 {
		r.sourceWaits = false
		r.source()
	}
}

// advance starts whatever can start.
func (r *Receiver) advance() {
	r.lastActive = r.manager.Loop.Now
	r.writer.advance()
	r.hasher.advance()
	r.upkeep.advance()
	r.borrow()
	r.sourceWaits = r.sourceWaits || r.Room() == 0
	if r.ended && r.unwritten.Len()+r.unhashed.Len() == 0 && !r.upkeep.inFlight {
		r.finish()
	}
}

// fail ends the body at what has been written. Its error replaces the source's.
func (r *Receiver) fail(err error) {
	if !r.failed {
		r.ended, r.failed, r.err = true, true, err
		r.seal()
	}
}

func (r *Receiver) finish() {
	r.finished = true
	r.task.Invalidate()
	r.writer.setDirect(false)
	r.manager.receivers--
	r.done(r.written, r.err)
}

func (r *Receiver) beginSmallBlock(size int) {
	m := r.manager
	r.seal() // This withdraws a loan that waits.
	b := m.spareBlocks.Get()
	b.pooled, b.buffer, b.since = false, m.Loop.Buffers.Get(size), m.Loop.Now
	b.data = b.buffer
	m.Loop.Buffers.Detach(b.buffer) // It must not make responses buffer less.
	m.smallBlockBytes += cap(b.buffer)
	m.chunksHeld++
	r.smallBlocks++
	r.filling = b
	m.Loop.Timers.Set(&r.flush, m.Loop.Now+gatherTime)
}

// borrow asks for a fast client's next block, and starts its lease once it is granted.
func (r *Receiver) borrow() {
	m := r.manager
	if r.filling == nil && !r.ended && r.nextSize > 0 && r.unwritten.Len()+r.unhashed.Len() < maxBlocks {
		b := m.spareBlocks.Get()
		b.pooled, b.loan.Reader, b.loan.Length = true, &r.client, r.nextSize
		m.chunksHeld++
		r.filling = b
		m.config.Disk.Borrow(&b.loan, m.Loop.Now)
	}
	if b := r.filling; b != nil && b.buffer == nil && b.loan.Granted() {
		skew := (r.to.Offset + r.received) % disk.Alignment
		b.buffer, b.since = m.config.Disk.Buffer(&b.loan), m.Loop.Now
		b.data = b.buffer[skew:skew:len(b.buffer)]
		m.Loop.Timers.Set(&r.flush, m.Loop.Now+lease)
	}
}

// seal queues the block that is being filled. The next is sized so that this pace fills it in half a lease.
func (r *Receiver) seal() {
	b, l := r.filling, r.manager.Loop
	if b == nil {
		return
	}
	r.filling = nil
	l.Timers.Stop(&r.flush)
	growth := min(float64(lease/2)/float64(max(l.Now-b.since, 1)), maxGrowth)
	r.nextSize = int(min(float64(len(b.data))*growth, disk.MaxRead)) &^ (2*disk.Unit - 1)
	if len(b.data) == 0 {
		r.free(b)
	} else {
		r.unwritten.Push(&b.link, b)
	}
}

func (r *Receiver) free(b *block) {
	m := r.manager
	if b.pooled {
		m.config.Disk.Return(&b.loan, m.Loop.Now)
	} else {
		r.smallBlocks--
		m.smallBlockBytes -= cap(b.buffer)
		m.Loop.Buffers.Attach(b.buffer)
		m.Loop.Buffers.Put(b.buffer)
	}
	b.link.Leave()
	b.buffer, b.data, b.written, b.loan.Reader = nil, nil, 0, nil
	m.chunksHeld--
	m.spareBlocks.Put(b)
}
