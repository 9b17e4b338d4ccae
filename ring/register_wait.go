package ring

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// RegisterEventFD has the kernel signal an eventfd when it posts results, so
// that another event loop can watch the ring.
func (r *Ring) RegisterEventFD(fd int) error {
	_, err := r.register("register eventfd", registerEventFD, unsafe.Pointer(new(int32(fd))), 1)
	return err
}

// RegisterEventFDAsync is [Ring.RegisterEventFD] for only the results that
// worker threads post.
func (r *Ring) RegisterEventFDAsync(fd int) error {
	_, err := r.register("register eventfd", registerEventFDAsync, unsafe.Pointer(new(int32(fd))), 1)
	return err
}

// UnregisterEventFD drops the ring's eventfd.
func (r *Ring) UnregisterEventFD() error {
	_, err := r.register("unregister eventfd", unregisterEventFD, nil, 0)
	return err
}

// EnableEventFD resumes or pauses the signals to the eventfd, without a system call.
func (r *Ring) EnableEventFD(on bool) {
	if on {
		atomic.AndUint32(r.cq.flags, ^uint32(cqEventFDDisabled))
	} else {
		atomic.OrUint32(r.cq.flags, cqEventFDDisabled)
	}
}

// clockSetup is struct io_uring_clock_register.
type clockSetup struct {
	clock uint32
	_     [3]uint32
}

// RegisterClock times the ring's waits by CLOCK_MONOTONIC or CLOCK_BOOTTIME (Linux 6.12).
func (r *Ring) RegisterClock(clock int) error {
	_, err := r.register("register clock", registerClock, unsafe.Pointer(&clockSetup{clock: uint32(clock)}), 0)
	return err
}

// region is struct io_uring_region_desc.
type region struct {
	addr, size uint64
	flags      uint32
	_          [11]uint32
}

// regionSetup is struct io_uring_mem_region_reg.
type regionSetup struct {
	region, flags uint64
	_             [2]uint64
}

// registeredWait is struct io_uring_reg_wait.
type registeredWait struct {
	timeout        unix.Timespec
	minWait, flags uint32
	_              [5]uint64
}

const (
	regionOfUser   = 1 << 0
	regionOfWaits  = 1 << 0
	waitHasTimeout = 1 << 0
)

func userRegion(mem []byte) *region {
	return &region{addr: address(&mem[0]), size: uint64(len(mem)), flags: regionOfUser}
}

// Wait holds the times of [Ring.SubmitAndWaitMinTimeout].
type Wait struct {
	Timeout, MinWait time.Duration
}

// RegisterWaits puts the times of waits in memory that the kernel has mapped,
// which saves [Ring.SubmitAndWaitReg] a copy. It works once, between
// [SetupDisabled] and [Ring.Enable] (Linux 6.13).
func (r *Ring) RegisterWaits(waits []Wait) error {
	mem, err := mapAnonymous(wholePages(len(waits) * int(unsafe.Sizeof(registeredWait{}))))
	if err != nil {
		return fmt.Errorf("ring: register %d waits: %w", len(waits), err)
	}
	table := view[registeredWait](mem, 0, uint32(len(waits)))
	for i, w := range waits {
		timeout, minWait := w.limits()
		table[i] = registeredWait{timeout: timespec(timeout), minWait: minWait, flags: waitHasTimeout}
	}
	desc := userRegion(mem)
	_, err = r.register("register waits", registerMemRegion, unsafe.Pointer(&regionSetup{region: address(desc), flags: regionOfWaits}), 1)
	runtime.KeepAlive(desc)
	if err != nil {
		return errors.Join(err, unmap(mem))
	}
	r.waits, r.waitCount = mem, len(waits)
	return nil
}

// limits returns a timeout that is not negative, and the minimum in microseconds.
func (w Wait) limits() (time.Duration, uint32) {
	if w.Timeout < 0 {
		w.Timeout = maxWait
	}
	// The kernel would let a longer minimum outlast the timeout.
	return w.Timeout, microseconds(min(w.MinWait, w.Timeout))
}

// SubmitAndWaitReg is [Ring.SubmitAndWaitMinTimeout] with the times at an index
// of [Ring.RegisterWaits].
func (r *Ring) SubmitAndWaitReg(n uint32, index int) error {
	if index < 0 || index >= r.waitCount {
		return fmt.Errorf("ring: wait %d of %d: %w", index, r.waitCount, unix.EINVAL)
	}
	r.waitNumber = uintptr(index) + 1
	err := r.SubmitAndWait(n, maxWait)
	r.waitNumber = 0
	return err
}
