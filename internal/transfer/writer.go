package transfer

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/disk"
)

// minDirect is the shortest write that bypasses the page cache. Shorter ones are left for the kernel to merge.
const minDirect = 192 << 10

// A writer writes a Receiver's blocks, each in one turn of the disk's queue. It has one write in flight, so
// the file never has a gap, even if the process is killed.
type writer struct {
	receiver *Receiver
	turn     disk.Request
	op       aio.Op

	asked, inFlight     bool
	mayBeDirect, direct bool
}

func (w *writer) advance() {
	r, m := w.receiver, w.receiver.manager
	switch {
	case w.inFlight || r.unwritten.Len() == 0:
	case r.failed:
		for r.unwritten.Len() > 0 {
			w.endBlock()
		}
	default:
		if !w.asked && !r.upkeep.overdue() {
			w.asked = true
			m.config.Disk.AskToWrite(&w.turn, m.Loop.Now)
		}
		if w.turn.Granted() {
			w.write(r.unwritten.First())
		}
	}
}

// write starts on what is left of b. Its whole pages go directly, and the bytes around them through the page cache.
func (w *writer) write(b *block) {
	r := w.receiver
	rest, offset := b.data[b.written:], r.to.Offset+r.written
	head := int(-offset & (disk.Alignment - 1))
	pages := (len(rest) - head) &^ (disk.Alignment - 1)
	direct := w.mayBeDirect && b.pooled && pages >= minDirect
	switch {
	case direct && head > 0:
		rest, direct = rest[:head], false
	case direct:
		rest = rest[:pages]
	}
	w.setDirect(direct)
	w.inFlight = true
	w.op = aio.Op{Owner: w, Kind: aio.Write, File: r.to.FD, Offset: offset, Buf: rest, Lane: r.to.device.Writes}
	r.manager.Loop.Submit(&w.op)
}

func (w *writer) setDirect(on bool) {
	if on == w.direct {
		return
	}
	if w.receiver.to.setDirect(on) == nil {
		w.direct = on
	} else {
		w.mayBeDirect = false
	}
}

func (w *writer) Complete(op *aio.Op) {
	r := w.receiver
	b := r.unwritten.First()
	w.inFlight = false
	b.written += op.N
	r.written += int64(op.N)
	if !w.direct {
		r.upkeep.cached += int64(op.N)
	}
	switch {
	case op.Err == unix.EINVAL && w.direct: // The device needs a coarser alignment.
		w.mayBeDirect = false
	case op.Err == unix.EINTR:
	case op.Err != 0:
		r.fail(op.Err)
	case op.N == 0:
		r.fail(unix.EIO)
	case b.written == len(b.data):
		w.endBlock()
	}
	r.proceed()
}

// endBlock gives up the turn, and passes on what has been written of the first block.
func (w *writer) endBlock() {
	r, m := w.receiver, w.receiver.manager
	if w.asked {
		w.asked = false
		m.config.Disk.WriteDone(&w.turn, m.Loop.Now)
	}
	b := r.unwritten.Pop()
	if r.to.Hash != nil && b.written > 0 {
		r.unhashed.Push(&b.link, b)
	} else {
		r.free(b)
	}
}
