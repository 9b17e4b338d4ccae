package transfer

import (
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

// A cacheRead copies part of a span from the page cache into one of the loop's buffers.
// It has its own use of the file, so its transfer can be closed while it is in flight.
type cacheRead struct {
	manager  *Manager
	transfer *Transfer // Nil once the transfer has dropped it.
	file     *files.Descriptor
	op       aio.Op
	began    time.Duration
	inFlight bool
	unsent   []byte
}

func (t *Transfer) readFromCache(from route, length int) {
	m, s := t.manager, &t.span
	r := m.spareReads.Get()
	*r = cacheRead{manager: m, transfer: t, file: s.file.Retain(), began: m.Loop.Now, inFlight: true}
	r.op = aio.Op{Owner: r, Kind: aio.Read, File: s.file.FD, Offset: s.offset, Buf: m.Loop.Buffers.Get(length)[:length]}
	switch {
	case from == onLoop:
	case s.file.Class == beneath.Local:
		r.op.File, r.op.Flags = s.file.ForReading(), aio.NoWait
	default:
		r.op.File, r.op.Lane = s.file.ForReading(), s.file.Device.Sends
		r.op.Flags, r.op.Probes = t.laneProbe()
	}
	s.read = r
	m.Loop.Submit(&r.op)
}

func (r *cacheRead) Complete(op *aio.Op) {
	t := r.transfer
	r.inFlight = false
	switch {
	case t == nil:
		r.free()
		return
	case t.sink == nil: // It is cancelled, and Close will free the read.
		return
	case op.N > 0:
		r.unsent = op.Buf[:op.N]
		if op.Lane != nil && r.manager.Loop.Now-r.began > slowSend {
			t.missedCache()
		}
	case op.Flags&(aio.NoWait|aio.IfResident) != 0:
		// It is probably not cached. If the file has ended or cannot be read, a plain read will say so.
		t.dropCacheRead()
		t.missedCache()
		t.readFromDisk()
	default:
		t.fileFailed(op.Err)
	}
	t.task.Run()
}

func (t *Transfer) dropCacheRead() {
	r := t.span.read
	if r == nil {
		return
	}
	t.span.read, r.transfer = nil, nil
	if r.inFlight {
		r.manager.Loop.Engine.Cancel(&r.op)
	} else {
		r.free()
	}
}

func (r *cacheRead) free() {
	m := r.manager
	m.Loop.Buffers.Put(r.op.Buf[:0])
	r.file.Release()
	*r = cacheRead{}
	m.spareReads.Put(r)
}
