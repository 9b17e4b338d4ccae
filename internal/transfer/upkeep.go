package transfer

import (
	"runtime"

	"github.com/ringserve/ringserve/internal/aio"
)

// upkeepInterval is how much is written between two runs of a keeper.
const upkeepInterval = 4 << 20

// hashing leaves half of the cores to the loops.
var hashing = aio.NewLane((runtime.NumCPU() + 1) / 2)

// A hasher gives a Receiver's written blocks to its Hash, in a lane.
type hasher struct {
	receiver *Receiver
	op       aio.Op
	inFlight bool
}

func (h *hasher) advance() {
	r := h.receiver
	if h.inFlight || r.unhashed.Len() == 0 {
		return
	}
	b := r.unhashed.First()
	h.inFlight = true
	h.op = aio.Op{Owner: h, Kind: aio.Call, Lane: hashing, Func: func() { _, _ = r.to.Hash.Write(b.data[:b.written]) }}
	r.manager.Loop.Submit(&h.op)
}

func (h *hasher) Complete(op *aio.Op) {
	r := h.receiver
	h.inFlight = false
	if op.Err == 0 {
		r.free(r.unhashed.First())
	}
	r.proceed()
}

// A keeper runs in a lane while a Receiver writes. It calls the destination's Check, and writes back and drops
// what went through the page cache. So the last sync is short, and an upload does not evict other files.
type keeper struct {
	receiver *Receiver
	op       aio.Op
	inFlight bool
	err      error

	// The bytes before dropped have left the page cache, and those before started are on their way to the disk.
	dropped, started  int64
	checking, checked int64 // How much had been written at the start of the latest run, and of the last that finished.
	cached            int64 // How much has gone through the page cache since started.
}

// overdue reports whether writing must wait for the keeper.
func (k *keeper) overdue() bool {
	return k.inFlight && k.receiver.written-k.checked >= 3*upkeepInterval
}

func (k *keeper) advance() {
	r := k.receiver
	if k.inFlight || r.failed || r.written-k.checked < upkeepInterval {
		return
	}
	to, written := &r.to, r.written
	dropped, started := k.dropped, k.started
	writesBack := to.hasDisk && k.cached >= upkeepInterval/2
	if writesBack {
		k.dropped, k.started, k.cached = started, written, 0
	} else if to.Check == nil {
		k.checked = written
		return
	}
	k.inFlight, k.checking = true, written
	k.op = aio.Op{Owner: k, Kind: aio.Call, Lane: to.device.Writes, Func: func() {
		if to.Check != nil {
			k.err = to.Check(written)
		}
		if writesBack && k.err == nil {
			k.err = to.writeBack(dropped, started, written)
		}
	}}
	r.manager.Loop.Submit(&k.op)
}

func (k *keeper) Complete(op *aio.Op) {
	r := k.receiver
	k.inFlight = false
	if op.Err == 0 {
		k.checked = k.checking
	}
	if k.err != nil {
		r.fail(k.err)
	}
	r.proceed()
}
