package ring

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SetupFlags choose how a ring works.
type SetupFlags uint32

const (
	// SetupIOPoll polls the device for results instead of taking interrupts. It
	// is for files opened with O_DIRECT on a device that has poll queues, and
	// most other operations are refused. A wait spins, and may ignore its timeout.
	SetupIOPoll SetupFlags = 1 << 0
	// SetupSQPoll has a kernel thread take entries from the submission queue,
	// so that a busy ring submits without system calls. It excludes the three
	// Taskrun flags.
	SetupSQPoll SetupFlags = 1 << 1
	// SetupSQAff keeps the thread of SetupSQPoll on the CPU [Options.SQPollCPU].
	SetupSQAff SetupFlags = 1 << 2
	// SetupClamp shrinks queues that are too large, instead of refusing them.
	SetupClamp SetupFlags = 1 << 4
	// SetupDisabled makes the ring refuse submissions until [Ring.Enable].
	SetupDisabled SetupFlags = 1 << 6
	// SetupSubmitAll submits a batch in one system call even if an entry in it
	// is invalid (Linux 5.18).
	SetupSubmitAll SetupFlags = 1 << 7
	// SetupCoopTaskrun finishes requests when the thread next enters the
	// kernel, instead of interrupting it (Linux 5.19).
	SetupCoopTaskrun SetupFlags = 1 << 8
	// SetupTaskrunFlag has the kernel signal when requests are waiting to be
	// finished, so that [Ring.Submit] enters it only then. It needs
	// SetupCoopTaskrun or SetupDeferTaskrun (Linux 5.19).
	SetupTaskrunFlag SetupFlags = 1 << 9
	// SetupSQE128 makes every entry long; see [Ring.SQE128] (Linux 5.19).
	SetupSQE128 SetupFlags = 1 << 10
	// SetupCQE32 makes every result long; see [Ring.Reap32] (Linux 5.19).
	SetupCQE32 SetupFlags = 1 << 11
	// SetupSingleIssuer promises that only the thread that creates the ring,
	// or enables it, will use it. Other threads get EEXIST (Linux 6.0).
	SetupSingleIssuer SetupFlags = 1 << 12
	// SetupDeferTaskrun finishes requests only inside [Ring.Submit] and
	// [Ring.SubmitAndWait]. Newer kernels finish at most 20 in a call, or as
	// many as it waits for. It needs SetupSingleIssuer (Linux 6.1).
	SetupDeferTaskrun SetupFlags = 1 << 13
	// SetupNoMmap puts the queues in memory that this package allocates, not the
	// kernel (Linux 6.5, and 6.10 for a queue larger than a page).
	SetupNoMmap SetupFlags = 1 << 14
	// SetupRegisteredFDOnly makes a ring without a descriptor, under the rules of
	// [Ring.RegisterRingFD]. It needs SetupNoMmap (Linux 6.5).
	SetupRegisteredFDOnly SetupFlags = 1 << 15
	// SetupNoSQArray drops a level of indirection from the submission queue
	// (Linux 6.6).
	SetupNoSQArray SetupFlags = 1 << 16
	// SetupHybridIOPoll has SetupIOPoll sleep a little before it polls (Linux 6.13).
	SetupHybridIOPoll SetupFlags = 1 << 17
	// SetupCQEMixed allows both short and long results (Linux 6.18).
	SetupCQEMixed SetupFlags = 1 << 18
	// SetupSQEMixed allows both short and long entries (Linux 6.19).
	SetupSQEMixed SetupFlags = 1 << 19
	// SetupSQRewind starts each batch at the front of the queue, which keeps it
	// in the CPU's cache. It needs SetupNoSQArray and excludes SetupSQPoll (Linux 7.0).
	SetupSQRewind SetupFlags = 1 << 20

	// Later flags are refused, since they may change the layout of the queues. The two that are left
	// out follow from fields of Options.
	knownSetupFlags = (SetupSQRewind<<1 - 1) &^ (setupCQSize | setupAttachWQ)
)

// Features are the properties that the kernel reports for a ring, a bit each.
type Features uint32

const (
	// FeatNoDrop means that completions which overflow their queue are kept.
	FeatNoDrop Features = 1 << 1
	// FeatSubmitStable means that a request's parameters, unlike its buffers,
	// are copied when the kernel takes the entry.
	FeatSubmitStable Features = 1 << 2
	// FeatRWCurPos means that an offset of -1 is the file's position.
	FeatRWCurPos Features = 1 << 3
	// FeatCurPersonality means that a request has the credentials of its submitter.
	FeatCurPersonality Features = 1 << 4
	// FeatFastPoll means that waiting for a socket needs no worker thread.
	FeatFastPoll Features = 1 << 5
	// FeatPoll32Bits means that a poll takes all the events of epoll.
	FeatPoll32Bits Features = 1 << 6
	// FeatSQPollNonfixed means that [SetupSQPoll] works with ordinary descriptors.
	FeatSQPollNonfixed Features = 1 << 7
	// FeatExtArg means that a wait can have a timeout. [New] requires it.
	FeatExtArg Features = 1 << 8
	// FeatNativeWorkers means that workers are threads of this process.
	FeatNativeWorkers Features = 1 << 9
	// FeatRsrcTags means that registered files and buffers can have tags.
	FeatRsrcTags Features = 1 << 10
	// FeatCQESkip means that [SkipSuccess] works.
	FeatCQESkip Features = 1 << 11
	// FeatLinkedFile means that a linked request looks up its file when it
	// starts, so it can use a slot that an earlier link filled.
	FeatLinkedFile Features = 1 << 12
	// FeatRegRegRing means that a ring can make registrations without a descriptor.
	FeatRegRegRing Features = 1 << 13
	// FeatRecvSendBundle means that [SQE.Bundle] and [SQE.SendBundle] work.
	FeatRecvSendBundle Features = 1 << 14
	// FeatMinTimeout means that [Ring.SubmitAndWaitMinTimeout] works.
	FeatMinTimeout Features = 1 << 15
	// FeatRWAttr means that reads and writes take attributes, through [SQE.Raw].
	FeatRWAttr Features = 1 << 16
	// FeatNoIOWait means that waiting on the ring is not counted as iowait.
	FeatNoIOWait Features = 1 << 17
)

const defaultEntries = 256

// Options configure a ring. The zero value gives one that works on every
// supported kernel.
type Options struct {
	// Entries is the size of the submission queue, which bounds a batch but not
	// the requests in flight. It is rounded up to a power of two, and may be at
	// most 32768. Zero means 256.
	Entries uint32
	// CQEntries is the size of the completion queue, at least Entries and
	// likewise rounded. Zero means twice Entries.
	CQEntries uint32
	Flags     SetupFlags
	// SQPollIdle is how long the thread of [SetupSQPoll] spins without work
	// before it sleeps. Zero means one second.
	SQPollIdle time.Duration
	// SQPollCPU is the CPU of [SetupSQAff].
	SQPollCPU uint32
	// AttachTo, if set, is a ring whose thread of [SetupSQPoll] this one shares.
	AttachTo *Ring
}

// Ring is an io_uring instance: a submission queue and a completion queue,
// shared with the kernel. Create one with [New].
type Ring struct {
	sq submissionQueue
	cq completionQueue

	fd       int // Negative once closed. Under SetupRegisteredFDOnly it is fdSlot.
	flags    SetupFlags
	features Features
	enters   uint64

	alwaysEnter bool // The kernel does not signal when it holds results back.

	// A wait's arguments live here, on the heap, because one points at the other.
	waitArg     waitArg
	waitTimeout unix.Timespec

	waits      []byte // The mapping of RegisterWaits.
	waitCount  int
	waitNumber uintptr // One more than the index of the registered wait in use, or zero.

	fdThread int    // The thread that registered fd, or zero.
	fdSlot   uint32 // The ring's index in that thread's table.

	buffers   [][]byte // It keeps registered buffers from being garbage collected.
	ifqMemory [][]byte
	queueMemory
}

// New creates a ring. The error wraps ENOSYS or EPERM where io_uring is absent
// or blocked, EOPNOTSUPP if the kernel is too old, EINVAL if it refuses the
// options, and ENOMEM if the queues exceed the limit on locked memory.
func New(o Options) (*Ring, error) {
	p, err := o.params()
	if err != nil {
		return nil, err
	}
	mem, err := allocateQueues(o.Flags, &p)
	if err != nil {
		return nil, err
	}
	// The kernel reads the size from the argument, and writes it to the field.
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(p.sqEntries), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		err := os.NewSyscallError("io_uring_setup", errno)
		if unmapErr := unmap(mem.rings, mem.sqes); unmapErr != nil {
			err = errors.Join(err, unmapErr)
		}
		return nil, err
	}
	r := &Ring{fd: int(fd), flags: o.Flags, features: p.features, queueMemory: mem}
	r.alwaysEnter = o.Flags&(SetupDeferTaskrun|SetupTaskrunFlag) == SetupDeferTaskrun ||
		o.Flags&(SetupIOPoll|SetupSQPoll) == SetupIOPoll
	if o.Flags&SetupRegisteredFDOnly != 0 {
		r.fdThread, r.fdSlot = unix.Gettid(), uint32(fd)
	}
	if needed := featSingleMmap | FeatExtArg; p.features&needed != needed {
		return nil, errors.Join(fmt.Errorf("ring: needs the io_uring of Linux 5.11 or later: %w", unix.EOPNOTSUPP), r.Close())
	}
	if err := r.mapQueues(&p); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.waitArg.timeout = address(&r.waitTimeout)
	return r, nil
}

func (o Options) params() (params, error) {
	if unknown := o.Flags &^ knownSetupFlags; unknown != 0 {
		return params{}, fmt.Errorf("ring: unknown setup flags %#x: %w", unknown, unix.EINVAL)
	}
	p := params{flags: o.Flags, sqEntries: cmp.Or(o.Entries, defaultEntries), cqEntries: o.CQEntries, sqThreadCPU: o.SQPollCPU}
	if o.AttachTo != nil {
		p.flags, p.workersFD = p.flags|setupAttachWQ, uint32(o.AttachTo.FD())
	}
	if o.CQEntries != 0 {
		p.flags |= setupCQSize
	}
	if o.SQPollIdle > 0 {
		p.sqThreadIdle = uint32(min(max(o.SQPollIdle.Milliseconds(), 1), math.MaxInt32))
	}
	return p, nil
}

// FD returns the ring's descriptor, for [SQE.MsgRing] or to poll for results.
// It is -1 once the ring is closed, and under [SetupRegisteredFDOnly].
func (r *Ring) FD() int {
	if r.flags&SetupRegisteredFDOnly != 0 {
		return -1
	}
	return r.fd
}

// Flags returns the flags that the ring was created with.
func (r *Ring) Flags() SetupFlags { return r.flags }

// Features returns what the kernel reported when the ring was created.
func (r *Ring) Features() Features { return r.features }

// Enable starts a ring created with [SetupDisabled]. Under [SetupSingleIssuer]
// the calling thread becomes its owner.
func (r *Ring) Enable() error {
	_, err := r.register("enable ring", registerEnableRings, nil, 0)
	return err
}

// Close releases the ring. Afterwards its queues have no room and no results,
// calls that need the kernel fail with EBADF, and Close does nothing.
//
// The kernel cancels requests in flight in the background, and may go on using
// their memory and files after Close has returned. To know when it has
// finished, cancel them and reap their results first.
func (r *Ring) Close() error {
	if r.fd < 0 {
		return nil
	}
	err := r.unregisterRingFD()
	err = errors.Join(err, unmap(r.sqes, r.rings, r.waits), unmap(r.ifqMemory...))
	if fd := r.FD(); fd >= 0 {
		err = errors.Join(err, os.NewSyscallError("close", unix.Close(fd)))
	}

	// Empty queues make a late call harmless without a check on the hot path.
	zero := new(uint32)
	r.sq = submissionQueue{head: zero, tail: zero, flags: zero}
	r.cq = completionQueue{head: zero, tail: zero, flags: new(uint32)}
	r.fd, r.fdThread, r.rings, r.sqes, r.buffers = -1, 0, nil, nil, nil
	return err
}
