package transfer

import "github.com/ringserve/ringserve/internal/aio"

// upkeepInterval is how much is written between two runs of upkeep.
const upkeepInterval = 4 << 20

// An upkeep runs in a lane while a Receiver writes. It calls the destination's Check, and writes back and drops
// what went through the page cache. So the last sync is short, and an upload does not evict other files.
type upkeep struct {
	receiver *Receiver
	op       aio.Op
	inFlight bool
	err      error

	// The bytes before dropped have left the page cache, and those before started are on their way to the disk.
	dropped, started  int64
	checking, checked int64 // How much had been written at the start of the latest run, and of the last that finished.
	cached            int64 // How much has gone through the page cache since started.
}

// overdue reports whether writing must wait for the run that is in flight.
func (u *upkeep) overdue() bool {
	return u.inFlight && u.receiver.written-u.checked >= 3*upkeepInterval
}

func (u *upkeep) advance() {
	r := u.receiver
	if u.inFlight || r.failed || r.written-u.checked < upkeepInterval {
		return
	}
	to, written := &r.to, r.written
	dropped, started := u.dropped, u.started
	writesBack := to.hasDisk && u.cached >= upkeepInterval/2
	if writesBack {
		u.dropped, u.started, u.cached = started, written, 0
	} else if to.Check == nil {
		u.checked = written
		return
	}
	u.inFlight, u.checking = true, written
	u.op = aio.Op{Owner: u, Kind: aio.Call, Lane: to.device.Writes, Func: func() {
		if to.Check != nil {
			u.err = to.Check(written)
		}
		if writesBack && u.err == nil {
			u.err = to.writeBack(dropped, started, written)
		}
	}}
	r.manager.Loop.Submit(&u.op)
}

func (u *upkeep) Complete(op *aio.Op) {
	r := u.receiver
	u.inFlight = false
	if op.Err == 0 {
		u.checked = u.checking
	}
	if u.err != nil {
		r.fail(u.err)
	}
	r.proceed()
}
