package proactor

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/ring"
)

// essentials arrived by Linux 5.12.
const essentials = ring.FeatNoDrop | ring.FeatSubmitStable | ring.FeatFastPoll | ring.FeatExtArg | ring.FeatNativeWorkers

var essentialOps = []ring.Opcode{
	ring.OpAccept, ring.OpRecv, ring.OpSend, ring.OpPollAdd, ring.OpAsyncCancel,
	ring.OpOpenat2, ring.OpRead, ring.OpReadFixed, ring.OpClose,
}

// Detect tries each optional feature, and returns those that this process gets.
// An error says why the engine cannot run at all.
func Detect() (aio.RingFeatures, error) {
	// Some features tie a ring to its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	offered, err := detectOperations()
	if err != nil {
		return 0, err
	}
	for feature := range aio.Switchable.Each {
		if works(feature) {
			offered |= feature
		}
	}
	return offered, nil
}

func detectOperations() (offered aio.RingFeatures, err error) {
	r, err := withLockedMemory(func() (*ring.Ring, error) { return ring.New(ring.Options{Entries: 2}) })
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if r.Features()&essentials != essentials {
		return 0, errors.New("this kernel's io_uring is older than that of Linux 5.12")
	}
	probe, err := r.Probe()
	if err != nil {
		return 0, err
	}
	if offered, err = checkOperations(probe.Supports); err != nil {
		return 0, err
	}
	r.SQE().Nop() // A filter may allow the setup and refuse the rest.
	return offered, outcome(r)
}

func checkOperations(supports func(ring.Opcode) bool) (offered aio.RingFeatures, err error) {
	for _, op := range essentialOps {
		if !supports(op) {
			return 0, fmt.Errorf("this kernel's io_uring lacks the operation %v", op)
		}
	}
	if supports(ring.OpSplice) {
		offered |= aio.RingSplice
	}
	if supports(ring.OpSendZC) {
		offered |= aio.RingZeroCopy
	}
	return offered, nil
}

func works(feature aio.RingFeatures) bool {
	tuning := aio.Tuning{Ring: feature, RingEntries: 2}
	if feature == aio.Multishot {
		tuning.Ring |= aio.ProvidedBuffers
	}
	e, err := newEngine(aio.Config{Loops: 1, Slots: 1}, tuning)
	if err != nil {
		return false
	}
	defer e.Close()

	// A kernel that knows a multishot flag gets as far as seeing that an eventfd
	// is no socket. One that does not says EINVAL.
	switch notSocket := e.results.Inbox.FD; feature {
	case aio.Multishot:
		e.ring.SQE().RecvMultishot(notSocket, bufferGroup, 0)
		return errors.Is(outcome(e.ring), unix.ENOTSOCK)
	case aio.MultishotAccept:
		e.ring.SQE().AcceptMultishot(notSocket, 0)
		return errors.Is(outcome(e.ring), unix.ENOTSOCK)
	case aio.FixedBuffers:
		// With no locked memory left the feature is still there, for later.
		err := e.ring.RegisterBuffers([][]byte{e.receiver.scratch[:1]})
		_ = e.ring.UnregisterBuffers()
		return err == nil || errors.Is(err, unix.ENOMEM)
	}
	return true
}

// outcome submits, and returns the error of the first result.
func outcome(r *ring.Ring) error {
	var cqe [1]ring.CQE
	for r.Reap(cqe[:]) == 0 {
		if err := r.SubmitAndWait(1, time.Second); err != nil {
			return err
		}
	}
	return cqe[0].Err()
}
