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
	// SetupSQPoll has a kernel thread take entries from the submission queue,
	// so that a busy ring submits without system calls. It excludes the three
	// Taskrun flags.
	SetupSQPoll SetupFlags = 1 << 1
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
	// SetupSingleIssuer promises that only the thread that creates the ring,
	// or enables it, will use it. Other threads get EEXIST (Linux 6.0).
	SetupSingleIssuer SetupFlags = 1 << 12
	// SetupDeferTaskrun finishes requests only inside [Ring.Submit] and
	// [Ring.SubmitAndWait]. Newer kernels finish at most 20 in a call, or as
	// many as it waits for. It needs SetupSingleIssuer (Linux 6.1).
	SetupDeferTaskrun SetupFlags = 1 << 13
	// SetupNoSQArray drops a level of indirection from the submission queue
	// (Linux 6.6).
	SetupNoSQArray SetupFlags = 1 << 16

	// Other flags are refused, since some of them change the layout of the queues.
	knownSetupFlags = SetupSQPoll | SetupClamp | SetupDisabled | SetupSubmitAll | SetupCoopTaskrun |
		SetupTaskrunFlag | SetupSingleIssuer | SetupDeferTaskrun | SetupNoSQArray
)

// Features are the properties that the kernel reports for a ring, a bit each.
type Features uint32

const (
	// FeatNoDrop means that completions which overflow their queue are kept.
	FeatNoDrop Features = 1 << 1
	// FeatSubmitStable means that a request's parameters, unlike its buffers,
	// are copied when the kernel takes the entry.
	FeatSubmitStable Features = 1 << 2
	// FeatFastPoll means that waiting for a socket needs no worker thread.
	FeatFastPoll Features = 1 << 5
	// FeatExtArg means that a wait can have a timeout. [New] requires it.
	FeatExtArg Features = 1 << 8
	// FeatNativeWorkers means that workers are threads of this process.
	FeatNativeWorkers Features = 1 << 9
	// FeatCQESkip means that [SkipSuccess] works.
	FeatCQESkip Features = 1 << 11
	// FeatLinkedFile means that a linked request looks up its file when it
	// starts, so it can use a slot that an earlier link filled.
	FeatLinkedFile Features = 1 << 12
	// FeatRecvSendBundle means that [SQE.Bundle] and [SQE.SendBundle] work.
	FeatRecvSendBundle Features = 1 << 14
	// FeatMinTimeout means that [Ring.SubmitAndWaitMinTimeout] works.
	FeatMinTimeout Features = 1 << 15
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
}

// Ring is an io_uring instance: a submission queue and a completion queue,
// shared with the kernel. Create one with [New].
type Ring struct {
	sq submissionQueue
	cq completionQueue

	fd       int // Negative once closed.
	flags    SetupFlags
	features Features
	enters   uint64

	// A wait's arguments live here, on the heap, because one points at the other.
	waitArg     waitArg
	waitTimeout unix.Timespec

	fdThread int    // The thread that registered fd, or zero.
	fdSlot   uint32 // The ring's index in that thread's table.

	buffers     [][]byte // It keeps registered buffers from being garbage collected.
	rings, sqes []byte   // The two mappings.
}

// New creates a ring. The error wraps ENOSYS or EPERM where io_uring is absent
// or blocked, EOPNOTSUPP if the kernel is too old, EINVAL if it refuses the
// options, and ENOMEM if the queues exceed the limit on locked memory.
func New(o Options) (*Ring, error) {
	p, err := o.params()
	if err != nil {
		return nil, err
	}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP,
		uintptr(cmp.Or(o.Entries, defaultEntries)), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("io_uring_setup", errno)
	}
	r := &Ring{fd: int(fd), flags: o.Flags, features: p.features}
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
	p := params{flags: o.Flags, cqEntries: o.CQEntries}
	if o.CQEntries != 0 {
		p.flags |= setupCQSize
	}
	if o.SQPollIdle > 0 {
		p.sqThreadIdle = uint32(min(max(o.SQPollIdle.Milliseconds(), 1), math.MaxInt32))
	}
	return p, nil
}

func (r *Ring) mapQueues(p *params) (err error) {
	const needed = featSingleMmap | FeatExtArg
	if p.features&needed != needed {
		return fmt.Errorf("ring: needs the io_uring of Linux 5.11 or later: %w", unix.EOPNOTSUPP)
	}
	size := max(p.sq.array+p.sqEntries*4, p.cq.cqes+p.cqEntries*uint32(unsafe.Sizeof(CQE{})))
	r.rings, err = r.mmap(offRings, size)
	if err != nil {
		return err
	}
	r.sqes, err = r.mmap(offSQEs, p.sqEntries*uint32(unsafe.Sizeof(SQE{})))
	if err != nil {
		return err
	}
	r.sq = submissionQueue{
		head:    word(r.rings, p.sq.head),
		tail:    word(r.rings, p.sq.tail),
		flags:   word(r.rings, p.sq.flags),
		entries: view[SQE](r.sqes, 0, p.sqEntries),
	}
	r.cq = completionQueue{
		head:    word(r.rings, p.cq.head),
		tail:    word(r.rings, p.cq.tail),
		entries: view[CQE](r.rings, p.cq.cqes, p.cqEntries),
	}
	if p.flags&SetupNoSQArray == 0 {
		// Entries are submitted in order, so the indirection is set once.
		array := view[uint32](r.rings, p.sq.array, p.sqEntries)
		for i := range array {
			array[i] = uint32(i)
		}
	}
	return nil
}

func (r *Ring) mmap(offset int64, size uint32) ([]byte, error) {
	mem, err := unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	return mem, os.NewSyscallError("mmap", err)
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
	for _, mem := range [][]byte{r.sqes, r.rings} {
		if mem != nil {
			err = errors.Join(err, os.NewSyscallError("munmap", unix.Munmap(mem)))
		}
	}
	err = errors.Join(err, os.NewSyscallError("close", unix.Close(r.fd)))

	// Empty queues make a late call harmless without a check on the hot path.
	zero := new(uint32)
	r.sq = submissionQueue{head: zero, tail: zero, flags: zero}
	r.cq = completionQueue{head: zero, tail: zero}
	r.fd, r.fdThread, r.rings, r.sqes, r.buffers = -1, 0, nil, nil, nil
	return err
}
