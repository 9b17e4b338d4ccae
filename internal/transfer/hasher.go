package transfer

import (
	"runtime"

	"github.com/ringserve/ringserve/internal/aio"
)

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
