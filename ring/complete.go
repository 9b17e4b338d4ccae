package ring

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// CQEFlags are a result's flags, as the kernel gave them. The methods of [CQE]
// decode them.
type CQEFlags uint32

// CQE is a completion queue entry: a result of a request.
type CQE struct {
	UserData uint64 // As given to [SQE.UserData].
	Res      int32  // What the equivalent system call returns, or a negated errno.
	Flags    CQEFlags
}

// Err returns the bare [unix.Errno] with which the request failed, or nil.
func (c CQE) Err() error {
	if c.Res >= 0 || c.Notification() {
		return nil
	}
	return unix.Errno(-c.Res)
}

// More reports whether the request will give another CQE. Any CQE without it
// is the last, whatever its result.
func (c CQE) More() bool { return c.Flags&cqeMore != 0 }

// Notification reports whether this is the second CQE of a zero-copy send,
// which says that the kernel has finished with the buffer.
func (c CQE) Notification() bool { return c.Flags&cqeNotification != 0 }

// Copied reports whether a notification says that the kernel copied the data
// after all. It does so only for a send with [SQE.ReportUsage].
func (c CQE) Copied() bool { return c.Notification() && uint32(c.Res)&notificationCopied != 0 }

// BufferID returns the buffer that the kernel took from a [BufferRing], if it
// took one. The caller must recycle it, even if the result is not positive.
func (c CQE) BufferID() (uint16, bool) {
	return uint16(c.Flags >> cqeBufferShift), c.Flags&cqeBuffer != 0
}

// BufferMore reports whether the kernel will go on filling the buffer of
// [CQE.BufferID], which must then not be recycled yet. Only an incremental
// [BufferRing] sets it.
func (c CQE) BufferMore() bool { return c.Flags&cqeBufferMore != 0 }

// SockNonEmpty reports whether a receive left more to read (Linux 5.19).
func (c CQE) SockNonEmpty() bool { return c.Flags&cqeSockNonEmpty != 0 }

// completionQueue is filled by the kernel and drained by this package.
type completionQueue struct {
	head, tail, flags *uint32
	entries           []CQE
	shift             uint32 // It is 1 if every result takes two elements of entries.
	mixed             bool
}

// Ready returns how many results are in the completion queue. Under
// [SetupCQEMixed] a long result counts as two, as it does in a wait.
func (r *Ring) Ready() int {
	return int(atomic.LoadUint32(r.cq.tail) - *r.cq.head)
}

// Reap moves results from the completion queue to dst, oldest first, and
// returns how many. It makes no system call, so results that the kernel holds
// back appear only after the next [Ring.Submit] or [Ring.SubmitAndWait].
func (r *Ring) Reap(dst []CQE) int {
	n := min(len(dst), r.Ready())
	if n == 0 {
		return 0
	}
	q := &r.cq
	if q.shift != 0 || q.mixed {
		return q.reapFirstHalves(dst)
	}
	head := *q.head
	beforeWrap := copy(dst[:n], q.entries[head&uint32(len(q.entries)-1):])
	copy(dst[beforeWrap:n], q.entries)
	atomic.StoreUint32(q.head, head+uint32(n))
	return n
}

// Overflowed reports whether the kernel holds results that did not fit in the
// completion queue. None is lost: reap, and the next submit posts more. But an
// overflow is slow, and ends the multishot requests that meet it.
func (r *Ring) Overflowed() bool {
	return atomic.LoadUint32(r.sq.flags)&sqCQOverflow != 0
}
