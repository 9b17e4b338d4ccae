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
	world   *World
	slots   []*Client
	flights map[*aio.Op]*flight
	orders  []func() // What the loop has asked for since it last waited.

	finished []*flight
	received [][]byte // What the last Wait returned.
	until    time.Duration
	waiting  bool
	closed   bool
	woken    atomic.Bool
}

// A flight is an operation between Submit and its return from Wait.
type flight struct {
	engine   *engine
	op       *aio.Op
	asked    aio.Op // As it was submitted.
	checksum uint32 // Of what a send was given.
	socket   *Client
	parked   bool // It waits for a peer.
	started  bool // It has reached a disk, or has its result.
}

func poison(buf []byte) {
	for n := copy(buf, []byte{poisonByte}); n < len(buf); n *= 2 {
		copy(buf[n:], buf[:n])
	}
}

func (e *engine) Submit(op *aio.Op) {
	w := e.world
	if e.flights[op] != nil {
		w.Fail("a %v was submitted while the same Op was in flight", op.Kind)
		return
	}
	f := &flight{engine: e, op: op, asked: *op}
	switch op.Kind {
	case aio.Send, aio.SendZeroCopy:
		f.checksum = crc32.ChecksumIEEE(op.Buf)
	case aio.Read:
		poison(op.Buf)
	}
	e.admit(f)
	e.flights[op] = f
	e.orders = append(e.orders, func() { w.After(w.jitter(), f.attempt) })
}

var usesFile = map[aio.Kind]bool{aio.Read: true, aio.SendFile: true, aio.Splice: true, aio.Evict: true, aio.CloseFile: true}

// admit checks a new operation against those in flight.
func (e *engine) admit(f *flight) {
	w, op := e.world, f.op
	switch op.Kind {
	case aio.Accept, aio.Open, aio.Read, aio.Evict, aio.Call:
	case aio.CloseFile:
		for _, other := range e.flights {
			if kind := other.asked.Kind; other.asked.File == op.File && usesFile[kind] && (kind != aio.CloseFile || !other.started) {
				w.Fail("a file was closed with a %v in flight", kind)
			}
		}
	default:
		if f.socket = w.sockets[op.Socket.FD]; f.socket == nil {
			w.Fail("a %v on a socket that is not open", op.Kind)
			return
		}
		if holder := e.slots[op.Socket.Slot]; holder != nil && holder != f.socket {
			w.Fail("a slot was used again before its socket was closed")
		}
		e.slots[op.Socket.Slot] = f.socket
		f.socket.admit(f)
	}
}

func (e *engine) Cancel(op *aio.Op) {
	w, f := e.world, e.flights[op]
	if f == nil {
		return
	}
	e.orders = append(e.orders, func() {
		delay := time.Duration(0)
		if w.chance(w.Faults.LostCancel) {
			delay = w.Faults.Jitter + time.Microsecond
		}
		w.After(delay, func() {
			if !f.started {
				f.finish(0, unix.ECANCELED)
			}
		})
	})
}

// takeOrders is apart from Submit because loops start at once, in no fixed order.
func (e *engine) takeOrders() {
	for _, order := range e.orders {
		order()
	}
	e.orders = e.orders[:0]
}

// attempt runs the operation, unless it has to wait for a peer.
func (f *flight) attempt() {
	w := f.engine.world
	if f.parked = false; f.started {
		return
	}
	if f.op.Kind != f.asked.Kind || f.op.Socket != f.asked.Socket || f.op.Offset != f.asked.Offset {
		w.Fail("a %v was changed while in flight", f.asked.Kind)
	}
	switch f.asked.Kind {
	case aio.Accept:
		w.accept(f)
	case aio.Open, aio.Read, aio.Evict, aio.Call, aio.CloseFile:
		w.useFile(f)
	default:
		if f.socket == nil {
			f.finish(0, unix.EBADF)
		} else {
			f.socket.serve(f)
		}
	}
}

func (f *flight) finish(n int, errno unix.Errno) {
	e := f.engine
	f.started, f.parked = true, false
	f.op.N, f.op.Err = n, errno
	e.world.After(e.world.jitter(), func() { e.finished = append(e.finished, f) })
}

// retry runs a parked operation again, because its peer has done something.
func (f *flight) retry() {
	if f != nil && f.parked {
		f.parked = false
		f.engine.world.After(f.engine.world.jitter(), f.attempt)
	}
}

func (e *engine) Wait(timeout time.Duration) []*aio.Op {
	w := e.world
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, buf := range e.received {
		poison(buf)
	}
	if e.until = never; timeout >= 0 {
		e.until = w.now + timeout
	}
	e.received, e.waiting = e.received[:0], true
	for w.schedule(); e.waiting; {
		w.changed.Wait()
	}
	e.woken.Store(false)

	w.Rand.Shuffle(len(e.finished), func(i, j int) { e.finished[i], e.finished[j] = e.finished[j], e.finished[i] })
	ops := make([]*aio.Op, len(e.finished))
	for i, f := range e.finished {
		ops[i] = e.land(f)
	}
	e.finished = e.finished[:0]
	return ops
}

func (e *engine) land(f *flight) *aio.Op {
	op := f.op
	delete(e.flights, op)
	if f.socket != nil {
		f.socket.land(f)
	}
	switch f.asked.Kind {
	case aio.Recv:
		e.received = append(e.received, op.Buf)
	case aio.Close:
		e.slots[f.asked.Socket.Slot] = nil
	}
	record := binary.AppendVarint([]byte{byte(op.Kind), byte(op.Err)}, int64(e.world.now))
	if op.Kind != aio.Open { // A real descriptor's number is not ours to choose.
		record = binary.AppendVarint(record, int64(op.N))
	}
	e.world.trace.Write(record)
	return op
}

func (e *engine) Wake() { e.woken.Store(true) }

func (e *engine) Register([]byte) int { return 0 }

func (e *engine) Tally(map[string]uint64) {}

// Close is also reached when the loop panics, which is how the seed gets printed.
func (e *engine) Close() {
	w := e.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(e.flights) > 0 {
		w.Fail("a loop ended with %d operations in flight", len(e.flights))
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
func (e *engine) Unacknowledged(s aio.Socket) int     { return len(e.socket(s).toClient) }
func (e *engine) Cork(s aio.Socket, on bool)          { e.socket(s).corked = on }
func (e *engine) LimitUnsent(s aio.Socket, limit int) { e.socket(s).UnsentLimit = limit }
func (e *engine) Broken(s aio.Socket) bool            { return e.socket(s).reset }
func (e *engine) Room(s aio.Socket) int               { return e.socket(s).room() }
func (e *engine) Unsent(s aio.Socket) int             { return len(e.socket(s).toClient) }

func (e *engine) Residency(fd int, offset int64, length int) aio.Residency {
	return e.world.residency(fd, offset, length)
}
