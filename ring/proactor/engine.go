package proactor

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

// With MinWait, a wait lasts until there are minWaitResults results, or for minWait and then until there is one.
const (
	minWait        = 50 * time.Microsecond
	minWaitResults = 16
)

type engine struct {
	host.Immediate
	host.RecvLimit
	aio.Yielder
	config   aio.Config
	features aio.Features
	ring     *ring.Ring
	results  host.Results

	requests  requests
	sockets   []socket
	listeners []listener
	receiver  receiver
	pipes     pipes
	pool      pool

	spareMessages fifo.Spares[host.Message]
	bundles       []bundle
	freeBundles   []*bundle

	fixedFiles []int // The descriptor in each slot for files, or -1.

	reaped  []ring.CQE
	signals [8]byte // The ring reads the inbox's eventfd into this.
	counts  [len(labelNames)]uint64
}

func (e *engine) Submit(op *aio.Op) {
	if op.Kind == aio.CloseFile {
		e.unregisterFile(op.File)
	}
	switch {
	case offloaded(op):
		e.results.Offload(op)
	case op.Kind == aio.SendFile:
		e.counts[labelSendfile]++
		e.results.Perform(op)
	case op.Kind == aio.Recv:
		e.receive(op)
	case op.Kind == aio.Close:
		e.closeSocket(op)
	case op.Kind == aio.Splice:
		e.splice(op)
	case e.usesMultishotAccept(op):
		e.accept(op)
	default:
		e.issue(e.requests.add(op))
	}
}

// offloaded reports whether op runs in its lane. Reads, writes and splices run on the kernel's workers
// instead, unless other system calls must come first. A close uses the lane, since the ring may run it on the
// loop's thread.
func offloaded(op *aio.Op) bool {
	return op.Lane != nil && (op.Kind != aio.Read && op.Kind != aio.Write && op.Kind != aio.Splice || op.Flags&(aio.IfResident|aio.HugePage) != 0)
}

func (e *engine) Cancel(op *aio.Op) {
	switch {
	case offloaded(op):
		e.results.Recall(op)
	case op.Kind == aio.Recv:
		e.cancelReceive(op)
	case op.Kind == aio.Splice:
		e.cancelSplice(op)
	case e.usesMultishotAccept(op):
		e.cancelAccept(op)
	default:
		e.cancelRequest(op)
	}
}

func (e *engine) Wait(timeout time.Duration) []*aio.Op {
	e.YieldIfDue()
	e.receiver.reclaim()
	e.receiveIntoScratch()
	if e.features.Has(aio.MultishotAccept) {
		e.stopUnwantedAccepts()
	}

	switch {
	case timeout == 0 || e.results.Any() || len(e.reaped) > 0:
		mustEnter(e.ring.Submit())
	case e.features.Has(aio.MinWait):
		e.counts[labelMinWait]++
		mustEnter(e.ring.SubmitAndWaitMinTimeout(minWaitResults, timeout, minWait))
	default:
		mustEnter(e.ring.SubmitAndWait(1, timeout))
	}
	e.reap()
	for i := 0; i < len(e.reaped); i++ { // reaped may grow during this loop, if the submission queue fills.
		e.dispatch(e.reaped[i])
	}
	e.reaped = e.reaped[:0]

	e.receiver.lend()
	return e.results.Take()
}

func (e *engine) dispatch(cqe ring.CQE) {
	t := token(cqe.UserData)
	switch t.purpose() {
	case forRequest:
		e.requestDone(e.requests.find(t), cqe)
	case forReceive:
		e.received(&e.sockets[t.index()], cqe)
	case forAccept:
		e.accepted(&e.listeners[t.index()], cqe)
	case forPipe:
		e.spliced(e.pipes.all[t.index()], cqe)
	case forInbox:
		e.results.Collect()
		e.watchInbox()
	case forCancel: // The cancelled request reports the outcome.
	}
}

func (e *engine) watchInbox() {
	e.sqe(labelWake).Read(e.results.Inbox.FD, e.signals[:], 0, 0).UserData(newToken(forInbox, 0, 0))
}

func (e *engine) cancel(target uint64) {
	e.sqe(labelCancel).Cancel(target).UserData(newToken(forCancel, 0, 0))
}

// sqe returns the next submission entry, and counts it.
func (e *engine) sqe(what label) *ring.SQE {
	e.counts[what]++
	e.makeRoom(1)
	return e.ring.SQE()
}

// makeRoom submits early if fewer than n entries are free.
func (e *engine) makeRoom(n int) {
	for e.ring.SQSpace() < n {
		mustEnter(e.ring.WaitSQSpace())
		e.reap()
	}
}

func (e *engine) reap() {
	had, ready := len(e.reaped), e.ring.Ready()
	e.reaped = slices.Grow(e.reaped, ready)[:had+ready]
	e.ring.Reap(e.reaped[had:])
}

// mustEnter ignores the errors that go away once results are reaped, and panics on any other. Such an
// error means that the ring has lost a result, and then no buffer can ever be known to be free.
func mustEnter(err error) {
	if err != nil && !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.EAGAIN) {
		panic(fmt.Errorf("proactor: %w", err))
	}
}

func (e *engine) Wake() { e.results.Inbox.Wake() }

func (e *engine) Close() {
	e.results.Inbox.Close()
	e.CloseWatcher()
	e.receiver.close()
	for i := range e.bundles {
		e.bundles[i].close()
	}
	_ = e.ring.Close()
	e.pipes.close()
	for i := range e.listeners {
		for _, fd := range e.listeners[i].unclaimed {
			_ = unix.Close(fd)
		}
	}
}
