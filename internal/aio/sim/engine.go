package sim

import (
	"encoding/binary"
	"hash/crc32"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
)

const poisonByte = 0xDB

type engine struct {
	host.RecvLimit
	world    *World
	writes   bool
	watcher  *watcher
	slots    []*Client
	pending  map[*aio.Op]*pendingOp
	commands []func() // The submissions and cancels since the last Wait.

	finished []*pendingOp
	received [][]byte // The receive buffers that the last Wait returned.
	until    time.Duration
	waiting  bool
	closed   bool
	woken    atomic.Bool
}

// A pendingOp is an operation between Submit and its return from Wait.
type pendingOp struct {
	engine    *engine
	op        *aio.Op
	submitted aio.Op // A copy of op as it was submitted.
	checksum  uint32 // The checksum of a send's or a write's buffer when it was submitted.
	socket    *Client
	parked    bool // It waits for a peer.
	started   bool // It has reached a disk, or has its result.
}

func poison(buf []byte) {
	for n := copy(buf, []byte{poisonByte}); n < len(buf); n *= 2 {
		copy(buf[n:], buf[:n])
	}
}

func (e *engine) Submit(op *aio.Op) {
	w := e.world
	if e.pending[op] != nil {
		w.Fail("a %v was submitted while the same Op was in flight", op.Kind)
		return
	}
	p := &pendingOp{engine: e, op: op, submitted: *op}
	switch op.Kind {
	case aio.Send, aio.SendZeroCopy, aio.Write:
		p.checksum = crc32.ChecksumIEEE(bytesToSend(op))
	case aio.Read:
		poison(op.Buf)
	}
	e.register(p)
	e.pending[op] = p
	e.commands = append(e.commands, func() { w.After(w.jitter(), p.attempt) })
}

var usesFile = map[aio.Kind]bool{aio.Read: true, aio.Write: true, aio.SendFile: true, aio.Splice: true, aio.Evict: true, aio.CloseFile: true}

// register checks a new operation against those in flight.
func (e *engine) register(p *pendingOp) {
	w, op := e.world, p.op
	switch op.Kind {
	case aio.Accept, aio.Open, aio.Read, aio.Write, aio.Evict, aio.Call:
	case aio.CloseFile:
		for _, other := range e.pending {
			if kind := other.submitted.Kind; other.submitted.File == op.File && usesFile[kind] && (kind != aio.CloseFile || !other.started) {
				w.Fail("a file was closed with a %v in flight", kind)
			}
		}
	default:
		p.socket = w.sockets[op.Socket.FD]
		if p.socket == nil {
			w.Fail("a %v on a socket that is not open", op.Kind)
			return
		}
		if holder := e.slots[op.Socket.Slot]; holder != nil && holder != p.socket {
			w.Fail("a slot was used again before its socket was closed")
		}
		e.slots[op.Socket.Slot] = p.socket
		p.socket.register(p)
	}
}

func (e *engine) Cancel(op *aio.Op) {
	w, p := e.world, e.pending[op]
	if p == nil {
		return
	}
	e.commands = append(e.commands, func() {
		delay := time.Duration(0)
		if w.chance(w.Faults.LostCancel) {
			delay = w.Faults.Jitter + time.Microsecond
		}
		w.After(delay, func() {
			if !p.started {
				p.finish(0, unix.ECANCELED)
			}
		})
	})
}

// scheduleCommands is separate from Submit because the loops start concurrently, and
// the order of their first submissions must not affect the run.
func (e *engine) scheduleCommands() {
	for _, command := range e.commands {
		command()
	}
	e.commands = e.commands[:0]
}

// attempt runs the operation, unless it has to wait for a peer.
func (p *pendingOp) attempt() {
	w := p.engine.world
	p.parked = false
	if p.started {
		return
	}
	if p.op.Kind != p.submitted.Kind || p.op.Socket != p.submitted.Socket || p.op.Offset != p.submitted.Offset {
		w.Fail("a %v was changed while in flight", p.submitted.Kind)
	}
	switch p.submitted.Kind {
	case aio.Accept:
		w.accept(p)
	case aio.Open, aio.Read, aio.Write, aio.Evict, aio.Call, aio.CloseFile:
		w.useFile(p)
	default:
		if p.socket == nil {
			p.finish(0, unix.EBADF)
		} else {
			p.socket.serve(p)
		}
	}
}

func (p *pendingOp) finish(n int, errno unix.Errno) {
	e := p.engine
	p.started, p.parked = true, false
	p.op.N, p.op.Err = n, errno
	e.world.After(e.world.jitter(), func() { e.finished = append(e.finished, p) })
}

// retry runs a parked operation again, because its peer has done something.
func (p *pendingOp) retry() {
	if p != nil && p.parked {
		p.parked = false
		p.engine.world.After(p.engine.world.jitter(), p.attempt)
	}
}

func (e *engine) Wait(timeout time.Duration) []*aio.Op {
	w := e.world
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, buf := range e.received {
		poison(buf)
	}
	e.until = never
	if timeout >= 0 {
		e.until = w.now + timeout
	}
	e.received, e.waiting = e.received[:0], true
	w.schedule()
	for e.waiting {
		w.changed.Wait()
	}
	e.woken.Store(false)

	w.Rand.Shuffle(len(e.finished), func(i, j int) { e.finished[i], e.finished[j] = e.finished[j], e.finished[i] })
	ops := make([]*aio.Op, len(e.finished))
	for i, p := range e.finished {
		ops[i] = e.complete(p)
	}
	e.finished = e.finished[:0]
	return ops
}

func (e *engine) complete(p *pendingOp) *aio.Op {
	op := p.op
	delete(e.pending, op)
	if p.socket != nil {
		p.socket.unregister(p)
	}
	switch p.submitted.Kind {
	case aio.Recv:
		e.received = append(e.received, op.Buf)
	case aio.Close:
		e.slots[p.submitted.Socket.Slot] = nil
	}
	record := binary.AppendVarint([]byte{byte(op.Kind), byte(op.Err)}, int64(e.world.now))
	if op.Kind != aio.Open { // The kernel chooses a real descriptor's number, so it may differ between runs.
		record = binary.AppendVarint(record, int64(op.N))
	}
	e.world.trace.Write(record)
	return op
}

func (e *engine) Wake() {
	e.woken.Store(true)
	select {
	case e.world.wakes <- struct{}{}:
	default:
	}
}

func (e *engine) Register([]byte) int { return 0 }

func (e *engine) Tally(map[string]uint64) {}

// Close is also reached when the loop panics, so that Fail prints the seed.
func (e *engine) Close() {
	w := e.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(e.pending) > 0 {
		w.Fail("a loop ended with %d operations in flight", len(e.pending))
		return
	}
	e.closed = true
	w.schedule()
}

func (e *engine) Now() time.Time { return epoch.Add(e.world.now) }

func (e *engine) Memory() int64 { return e.world.Disk.Memory }

func (e *engine) socket(s aio.Socket) *Client {
	if c := e.world.sockets[s.FD]; c != nil {
		return c
	}
	e.world.Fail("a call on a socket that is not open")
	return &Client{world: e.world}
}

func (e *engine) CloseWrite(s aio.Socket)             { e.socket(s).endOutput() }
func (e *engine) ResetOnClose(s aio.Socket)           { e.socket(s).resetOnClose = true }
func (e *engine) Unacknowledged(s aio.Socket) int     { return e.socket(s).toClient.Len() }
func (e *engine) Cork(s aio.Socket, on bool)          { e.socket(s).corked = on }
func (e *engine) Push(s aio.Socket)                   { e.socket(s).pushed = true }
func (e *engine) LimitUnsent(s aio.Socket, limit int) { e.socket(s).UnsentLimit = limit }
func (e *engine) Broken(s aio.Socket) bool            { return e.socket(s).reset }
func (e *engine) Room(s aio.Socket) int               { return e.socket(s).room() }
func (e *engine) Window(aio.Socket) int               { return 0 }
func (e *engine) Unsent(s aio.Socket) int             { return e.socket(s).toClient.Len() }

func (e *engine) Residency(fd int, offset int64, length int) aio.Residency {
	return e.world.residency(fd, offset, length)
}
