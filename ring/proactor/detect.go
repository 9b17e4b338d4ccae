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

// essentials is the features that the engine cannot do without. Linux 5.12 has them all.
const essentials = ring.FeatNoDrop | ring.FeatSubmitStable | ring.FeatFastPoll | ring.FeatExtArg | ring.FeatNativeWorkers

var essentialOps = []ring.Opcode{
	ring.OpAccept, ring.OpRecv, ring.OpSend, ring.OpPollAdd, ring.OpAsyncCancel,
	ring.OpOpenat2, ring.OpRead, ring.OpReadFixed, ring.OpClose,
}

// Detect tries each optional feature, and returns those that this process gets.
// An error says why the engine cannot run at all.
func Detect() (aio.RingFeatures, error) {
	offered, err := Try(aio.Switchable)
	return aio.RingFeatures(offered), err
}

// Try is like Detect, but tries a feature that needs a ring of its own only if it is wanted. Each such ring
// holds locked memory for a moment, and the thread of sqpoll spins. The result can hold other features too.
func Try(wanted aio.Features) (aio.Features, error) {
	// Some features tie a ring to its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	offered, err := detectOperations()
	if err != nil {
		return 0, err
	}
	for feature := range (wanted & aio.Switchable &^ triedTogether).Each {
		if works(feature) {
			offered |= feature
		}
	}
	return offered, nil
}

func detectOperations() (offered aio.Features, err error) {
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
	offered, err = checkOperations(probe.Supports)
	if err != nil {
		return 0, err
	}
	r.SQE().Nop() // A seccomp filter may allow io_uring_setup and refuse io_uring_enter.
	if err := submitAndWaitOne(r); err != nil {
		return 0, err
	}
	return offered | tryTogether(r), nil
}

// triedTogether is the switchable features that need no ring of their own to be tried.
const triedTogether = aio.BundledSend | aio.FixedSend | aio.IncrementalBuffers | aio.MinWait

// tryTogether returns those of triedTogether, and NAPI, that r offers.
func tryTogether(r *ring.Ring) (offered aio.Features) {
	registers := func(options ring.BufferRingOptions) bool {
		buffers, err := r.SetupBufferRing(options)
		return err == nil && buffers.Close() == nil
	}
	if r.Features()&ring.FeatRecvSendBundle != 0 && registers(ring.BufferRingOptions{Count: 1}) {
		offered |= aio.BundledSend
	}
	if registers(ring.BufferRingOptions{Count: 1, Incremental: true}) {
		offered |= aio.IncrementalBuffers
	}
	if r.Features()&ring.FeatMinTimeout != 0 {
		offered |= aio.MinWait
	}
	if knowsFixedSend(r) {
		offered |= aio.FixedSend
	}
	if r.RegisterNAPI(aio.BusyPoll, false) == nil {
		offered |= aio.NAPI
	}
	return offered
}

// knowsFixedSend sends to an eventfd. A kernel that knows the flag gives ENOTSOCK, and one that does not gives EINVAL.
func knowsFixedSend(r *ring.Ring) bool {
	notSocket, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(notSocket)
	r.SQE().SendFixed(notSocket, nil, 0, 0)
	return errors.Is(submitAndWaitOne(r), unix.ENOTSOCK)
}

func checkOperations(supports func(ring.Opcode) bool) (offered aio.Features, err error) {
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

func works(feature aio.Features) bool {
	tuning := aio.Tuning{Ring: feature, RingEntries: 2}
	if feature == aio.Multishot {
		tuning.Ring |= aio.ProvidedBuffers
	}
	e, err := newEngine(aio.Config{Loops: 1, Slots: 1}, tuning)
	if err != nil {
		return false
	}
	defer e.Close()

	// The probe is a multishot request on an eventfd. A kernel that knows the flag fails it with
	// ENOTSOCK, and one that does not fails it with EINVAL.
	switch notSocket := e.results.Inbox.FD; feature {
	case aio.Multishot:
		e.ring.SQE().RecvMultishot(notSocket, bufferGroup, 0)
		return errors.Is(submitAndWaitOne(e.ring), unix.ENOTSOCK)
	case aio.MultishotAccept:
		e.ring.SQE().AcceptMultishot(notSocket, 0)
		return errors.Is(submitAndWaitOne(e.ring), unix.ENOTSOCK)
	case aio.FixedBuffers:
		// ENOMEM means that the feature exists, but no locked memory is free at the moment.
		err := e.ring.RegisterBuffers([][]byte{e.receiver.scratch[:1]})
		_ = e.ring.UnregisterBuffers()
		return err == nil || errors.Is(err, unix.ENOMEM)
	}
	return true
}

// submitAndWaitOne submits, and returns the error of the first result.
func submitAndWaitOne(r *ring.Ring) error {
	var cqe [1]ring.CQE
	for r.Reap(cqe[:]) == 0 {
		if err := r.SubmitAndWait(1, time.Second); err != nil {
			return err
		}
	}
	return cqe[0].Err()
}
