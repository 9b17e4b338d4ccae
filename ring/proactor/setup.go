package proactor

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/ring"
)

const (
	// defaultEntries is small because Linux 6.14 to 7.2 count the queues as locked memory. A turn with
	// more entries only costs another system call.
	defaultEntries = 256

	// maxWorkers raises the kernel's limit on worker threads, which one hung file system could use up.
	// The loop bounds its reads for each device itself.
	maxWorkers = 256

	// lockedMemoryWait is how long a ring's setup is tried again after ENOMEM.
	lockedMemoryWait = time.Second
)

// New makes an engine with exactly the features that tuning names.
func New(config aio.Config, tuning aio.Tuning) (aio.Engine, error) {
	return newEngine(config, tuning)
}

func newEngine(config aio.Config, tuning aio.Tuning) (*engine, error) {
	return withLockedMemory(func() (*engine, error) { return setUpEngine(config, tuning) })
}

// withLockedMemory repeats a setup that fails with ENOMEM, for a short time. The kernel
// releases a closed ring's locked memory late, so a process that replaces another may
// find the user's allowance still taken.
func withLockedMemory[T any](setUp func() (T, error)) (T, error) {
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		made, err := setUp()
		if !errors.Is(err, unix.ENOMEM) || time.Since(start) > lockedMemoryWait {
			return made, err
		}
	}
}

func setUpEngine(config aio.Config, tuning aio.Tuning) (*engine, error) {
	r, err := newRing(tuning)
	if err != nil {
		return nil, err
	}
	inbox, err := host.NewInbox()
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	e := &engine{
		config:    config,
		features:  tuning.Ring | tuning.IO,
		ring:      r,
		results:   host.Results{Inbox: inbox},
		sockets:   make([]socket, config.Slots),
		listeners: make([]listener, config.Listeners),
	}
	err = e.registerFeatures()
	if err == nil {
		err = e.restrict()
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	e.watchInbox()
	return e, nil
}

// newRing creates the ring, with as many of the optional flags as the kernel accepts.
func newRing(tuning aio.Tuning) (r *ring.Ring, err error) {
	required, cooperative := ring.SetupClamp|ring.SetupDisabled, ring.SetupCoopTaskrun|ring.SetupTaskrunFlag
	if tuning.Ring.Has(aio.SQPoll) {
		required, cooperative = required|ring.SetupSQPoll, 0
	}
	if tuning.Ring.Has(aio.DeferTaskrun) {
		required |= ring.SetupSingleIssuer | ring.SetupDeferTaskrun
	}
	entries := uint32(cmp.Or(tuning.RingEntries, defaultEntries))
	for _, optional := range []ring.SetupFlags{
		ring.SetupSubmitAll | cooperative | ring.SetupNoSQArray,
		ring.SetupSubmitAll | cooperative,
		0,
	} {
		r, err = ring.New(ring.Options{Entries: entries, CQEntries: 8 * entries, Flags: required | optional})
		if !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return r, err
}

func (e *engine) registerFeatures() error {
	_ = e.ring.SetMaxWorkers(maxWorkers, maxWorkers) // This needs Linux 5.15. Older kernels keep their default.
	if e.features.Has(aio.RegisteredRing) {
		if err := e.ring.RegisterRingFD(); err != nil {
			return err
		}
	}
	if e.features.Has(aio.FixedFiles) {
		e.fixedFiles = slices.Repeat([]int{-1}, e.fileSlots())
		if err := e.ring.RegisterFiles(slices.Repeat([]int32{-1}, e.config.Slots+e.fileSlots())); err != nil {
			return err
		}
	}
	if e.features.Has(aio.NAPI) {
		e.counts[labelNAPI]++
		if err := e.ring.RegisterNAPI(aio.BusyPoll, false); err != nil {
			return err
		}
	}
	if e.features.Has(aio.BundledSend) {
		if err := e.openBundles(); err != nil {
			return err
		}
	}
	return e.receiver.open(e.ring, e.features)
}

// restrict limits the ring to the operations that the engine uses, and enables it.
func (e *engine) restrict() error {
	allowed := ring.Restrictions{
		Ops: slices.Clone(essentialOps), Flags: ring.Async,
		Buffers: e.features.Has(aio.FixedBuffers), Files: e.features.Has(aio.FixedFiles),
		BufferRings: e.features.Has(aio.BundledSend),
	}
	if allowed.Files {
		allowed.Flags |= ring.FixedFile
	}
	if e.config.Writes {
		allowed.Ops = append(allowed.Ops, ring.OpWrite, ring.OpWriteFixed)
	}
	if e.features.Has(aio.RingSplice) {
		allowed.Ops, allowed.Flags = append(allowed.Ops, ring.OpSplice), allowed.Flags|ring.HardLink
	}
	if e.features.Has(aio.RingZeroCopy) {
		allowed.Ops = append(allowed.Ops, ring.OpSendZC)
	}
	if e.features.Has(aio.VectoredSend) {
		allowed.Ops = append(allowed.Ops, ring.OpSendmsg)
	}
	if err := e.ring.Restrict(allowed); err != nil {
		return err
	}
	return e.ring.Enable()
}
