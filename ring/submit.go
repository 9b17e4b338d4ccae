package ring

import (
	"fmt"
	"math"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxWait keeps the kernel's deadline, in nanoseconds, from overflowing.
const maxWait = 100 * 365 * 24 * time.Hour

// A busy ring can return the first two errors on every turn, so they are allocated once.
var (
	errBusy   = os.NewSyscallError("io_uring_enter", unix.EBUSY)
	errAgain  = os.NewSyscallError("io_uring_enter", unix.EAGAIN)
	errClosed = os.NewSyscallError("io_uring_enter", unix.EBADF)

	errNoMinTimeout = fmt.Errorf("ring: a minimum wait needs Linux 6.12: %w", unix.EINVAL)
)

// submissionQueue is filled by this package and drained by the kernel. Its counters run freely and
// wrap, and are masked only to index the entries.
type submissionQueue struct {
	head, tail, flags *uint32
	next              uint32 // The tail, counting entries not yet published.
	size              uint32
	shift             uint32 // It is 1 if every entry takes two elements of entries.
	afterLong         uint32 // The value of next after the last long entry of a mixed queue.
	entries           []SQE
}

// pending counts the entries that the kernel has not taken.
func (q *submissionQueue) pending() uint32 {
	return q.next - atomic.LoadUint32(q.head)
}

// rewind moves the entries that the kernel has not taken to the front, where a ring with
// SetupSQRewind looks for them.
func (q *submissionQueue) rewind(taken uint32) {
	copy(q.entries, q.entries[taken<<q.shift:q.next<<q.shift])
	q.next -= taken
	q.afterLong -= min(taken, q.afterLong)
}

// SQE returns the next entry of the submission queue, zeroed, or nil if the
// queue is full. The next submit sends it to the kernel, so fill it before
// then, and do not touch it afterwards.
func (r *Ring) SQE() *SQE {
	q := &r.sq
	if q.pending() >= q.size {
		return nil
	}
	i := q.next & (q.size - 1)
	if q.shift != 0 {
		i *= 2
		q.entries[i+1] = SQE{}
	}
	s := &q.entries[i]
	q.next++
	*s = SQE{}
	return s
}

// SQSpace returns how many entries [Ring.SQE] can still give. Check it before
// starting a chain of links, since a chain cannot span submits.
func (r *Ring) SQSpace() int {
	return int(r.sq.size - r.sq.pending())
}

// Submit passes the prepared entries to the kernel. It also lets the kernel
// finish deferred requests and post overflowed results, but waits for nothing.
// It makes no system call when there is nothing to do. (A ring that has
// [SetupDeferTaskrun] without [SetupTaskrunFlag] cannot tell, and always does.
// So does one that polls with [SetupIOPoll].)
//
// An invalid entry is reported in its CQE, not here. An error that wraps EBUSY
// or EAGAIN means: reap, then submit again. The entries stay queued meanwhile.
func (r *Ring) Submit() error {
	return r.SubmitAndWait(0, 0)
}

// SubmitAndWait is [Ring.Submit], and then waits until n results are ready,
// counting those that already were, or until the timeout has passed. A negative
// timeout means for ever.
//
// A timeout or a signal ends the wait with a nil error, since the kernel does
// not report them dependably. So call it in a loop, and check the clock.
func (r *Ring) SubmitAndWait(n uint32, timeout time.Duration) error {
	if r.fd < 0 {
		return errClosed
	}
	for {
		count, flags := r.publish()
		wait := n
		if timeout == 0 || uint32(r.Ready()) >= n {
			wait = 0
		}
		// Once a system call is certain, collecting results in it is nearly free.
		if count == 0 && flags == 0 && wait == 0 && !r.resultsHeldBack() {
			return nil
		}
		taken, err := r.enter(count, wait, flags|enterGetEvents, timeout)
		// The kernel stops at an invalid entry, without waiting, unless the ring has SetupSubmitAll.
		// Only then is the rest submitted again.
		if err != nil || taken == 0 || taken >= count {
			return err
		}
	}
}

// SubmitAndWaitMinTimeout is [Ring.SubmitAndWait], except that once minWait has
// passed a single result ends the wait. So a busy ring gets batches of n, and a
// quiet one delays a result by at most minWait, which is rounded up to a
// microsecond. The error wraps EINVAL without [FeatMinTimeout] (Linux 6.12).
func (r *Ring) SubmitAndWaitMinTimeout(n uint32, timeout, minWait time.Duration) error {
	if r.features&FeatMinTimeout == 0 {
		return errNoMinTimeout
	}
	timeout, r.waitArg.minWait = Wait{timeout, minWait}.limits()
	err := r.SubmitAndWait(n, timeout)
	r.waitArg.minWait = 0
	return err
}

func timespec(d time.Duration) unix.Timespec {
	return unix.NsecToTimespec(int64(min(d, maxWait)))
}

// microseconds rounds up, and keeps the result within what the kernel takes.
func microseconds(d time.Duration) uint32 {
	d = min(max(d, 0), math.MaxInt32*time.Microsecond)
	return uint32((d + time.Microsecond - 1) / time.Microsecond)
}

// WaitSQSpace submits, and returns once the submission queue has room for an
// entry. It is for rings with [SetupSQPoll], whose queue drains some time after
// a submit. On other rings it is the same as [Ring.Submit].
func (r *Ring) WaitSQSpace() error {
	err := r.Submit()
	for err == nil && r.flags&SetupSQPoll != 0 && r.SQSpace() == 0 {
		_, flags := r.publish()
		_, err = r.enter(0, 0, flags|enterSQWait, 0)
	}
	return err
}

// Enters returns how many io_uring_enter system calls the ring has made.
func (r *Ring) Enters() uint64 { return r.enters }

// publish shows the prepared entries to the kernel. It returns the count and
// flags with which to enter so that they are taken: both zero if there is no need.
func (r *Ring) publish() (count, flags uint32) {
	count = r.sq.pending()
	if count == 0 {
		return 0, 0
	}
	atomic.StoreUint32(r.sq.tail, r.sq.next)
	if r.flags&SetupSQPoll == 0 {
		return count, 0
	}
	// The polling thread sets this flag and then reads the tail once more before it sleeps. This
	// function stores the tail and then reads the flag, so at least one side sees the other's write.
	if atomic.LoadUint32(r.sq.flags)&sqNeedWakeup != 0 {
		return 0, enterSQWakeup
	}
	return 0, 0
}

// resultsHeldBack reports whether entering the kernel might post more results.
func (r *Ring) resultsHeldBack() bool {
	return atomic.LoadUint32(r.sq.flags)&(sqCQOverflow|sqTaskrun) != 0 || r.alwaysEnter
}

// enter calls io_uring_enter, and returns how many entries the kernel took.
func (r *Ring) enter(count, wait, flags uint32, timeout time.Duration) (uint32, error) {
	fd := uintptr(r.fd)
	if r.fdThread != 0 {
		fd, flags = uintptr(r.fdSlot), flags|enterRegisteredRing
	}
	if r.features&FeatNoIOWait != 0 {
		flags |= enterNoIOWait
	}
	var arg, argSize uintptr
	if wait > 0 && timeout >= 0 {
		if r.waitNumber != 0 {
			argSize = unsafe.Sizeof(registeredWait{})
			arg, flags = (r.waitNumber-1)*argSize, flags|enterExtArg|enterExtArgReg
		} else {
			r.waitTimeout = timespec(timeout)
			// The ring is on the heap and is used below, so the address stays valid.
			arg, argSize, flags = uintptr(unsafe.Pointer(&r.waitArg)), unsafe.Sizeof(r.waitArg), flags|enterExtArg
		}
	}
	r.enters++
	// This must not be RawSyscall6: even a call that does not wait runs copies and the network stack,
	// for long enough to delay the garbage collector. Package unix would add a wrapper in assembly.
	taken, _, errno := syscall.Syscall6(unix.SYS_IO_URING_ENTER,
		fd, uintptr(count), uintptr(wait), uintptr(flags), arg, argSize)
	switch errno {
	case 0:
		if r.flags&SetupSQRewind != 0 {
			r.sq.rewind(uint32(taken))
		}
		return uint32(taken), nil
	case unix.ETIME, unix.EINTR:
		return 0, nil
	case unix.EBUSY:
		return 0, errBusy
	case unix.EAGAIN:
		return 0, errAgain
	}
	return 0, os.NewSyscallError("io_uring_enter", errno)
}
