package host

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// Results gathers an engine's finished operations until its next Wait.
type Results struct {
	Inbox *Inbox

	ready, returned []*aio.Op
	offloaded       [aio.Kinds]uint64

	sleeps      int64 // How often the loop's thread had slept, when that was last asked.
	sleepsKnown bool  // It was asked in this turn.
}

// Perform does op on the loop's thread, and adds it. Took is set only if op may have waited
// for a disk. A thread that was only preempted has not slept, so that time does not count.
func (r *Results) Perform(op *aio.Op) {
	r.Add(op)
	if op.Flags&aio.IfResident == 0 {
		r.Inbox.Perform(op)
		return
	}
	if !r.sleepsKnown {
		r.sleptAgain()
	}
	r.Inbox.performTimed(op)
	if op.Took < time.Millisecond || !r.sleptAgain() {
		op.Took = 0
	}
}

func (r *Results) sleptAgain() bool {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &usage)
	before := r.sleeps
	r.sleeps, r.sleepsKnown = usage.Nvcsw, true
	return r.sleeps != before
}

// Add records that op has finished.
func (r *Results) Add(op *aio.Op) { r.ready = append(r.ready, op) }

// Finish ends op with a result in the kernel's form: a count, or a negated errno.
func (r *Results) Finish(op *aio.Op, res int) {
	op.N, op.Err = max(res, 0), unix.Errno(max(-res, 0))
	r.Add(op)
}

// Cancelled ends op as cancelled.
func (r *Results) Cancelled(op *aio.Op) { r.Finish(op, -int(unix.ECANCELED)) }

// Offload gives op to its lane.
func (r *Results) Offload(op *aio.Op) {
	r.offloaded[op.Kind]++
	op.Lane.Add(op, r.Inbox)
}

// Recall cancels an offloaded operation, unless it has started.
func (r *Results) Recall(op *aio.Op) {
	if op.Lane.Withdraw(op) {
		r.Cancelled(op)
	}
}

// Collect adds what the lanes have finished. Call it when the inbox is signalled.
func (r *Results) Collect() { r.ready = r.Inbox.collect(r.ready) }

// Any reports whether Take would return something.
func (r *Results) Any() bool { return len(r.ready) > 0 }

// Take returns the finished operations. The slice lasts until the next Take.
func (r *Results) Take() []*aio.Op {
	r.ready, r.returned = r.returned[:0], r.ready
	r.sleepsKnown = false
	return r.returned
}

// Tally adds the number of offloaded operations to counts.
func (r *Results) Tally(counts map[string]uint64) {
	for kind, n := range r.offloaded {
		counts["worker "+aio.Kind(kind).String()] += n
	}
}
