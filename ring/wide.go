package ring

import (
	"sync/atomic"
	"unsafe"
)

// SQE128 is an entry of 128 bytes, whose second half extends a command.
type SQE128 struct {
	SQE
	_ [64]byte
}

// SQE128 is [Ring.SQE] for a long entry. It returns nil if the queue is full, or
// if the ring has neither [SetupSQE128] nor [SetupSQEMixed].
//
// In a mixed ring the entry must be filled by [SQE128.Nop128] or
// [SQE128.UringCmd128]. It takes two places, and at the end of the queue a third
// for a no-op with user data zero, which gives a CQE only if its chain fails.
func (r *Ring) SQE128() *SQE128 {
	var first *SQE
	switch {
	case r.flags&SetupSQE128 != 0:
		first = r.SQE()
	case r.flags&SetupSQEMixed != 0:
		first = r.adjacentSQEs()
	}
	s := (*SQE128)(unsafe.Pointer(first))
	if s != nil {
		*s = SQE128{}
	}
	return s
}

// adjacentSQEs takes two entries that do not wrap, and returns the first.
func (r *Ring) adjacentSQEs() *SQE {
	q := &r.sq
	mask := uint32(len(q.entries) - 1)
	atEnd := q.next&mask == mask
	if space := r.SQSpace(); space < 2 || atEnd && space < 3 {
		return nil
	}
	if atEnd {
		// The padding must not end a chain.
		var links SQEFlags
		if q.pending() > 0 {
			previous := q.next - 1
			if q.afterLong == q.next {
				previous--
			}
			links = q.entries[previous&mask].flags & (Link | HardLink)
		}
		r.SQE().Nop().Flags(SkipSuccess | links)
	}
	first := r.SQE()
	q.next++
	q.afterLong = q.next
	return first
}

// Nop128 is [SQE.Nop] in a long entry (Linux 6.19).
func (s *SQE128) Nop128() *SQE { return s.prepare(OpNop128, -1, 0) }

// UringCmd128 is [SQE.UringCmd] in a long entry (Linux 6.19). A ring with
// [SetupSQE128] can also use UringCmd, which older kernels have.
func (s *SQE128) UringCmd128(fd int, command uint32) *SQE {
	s.off = uint64(command)
	return s.prepare(OpUringCmd128, fd, 0)
}

// Command returns the place for the driver's own arguments.
func (s *SQE128) Command() *[80]byte {
	return (*[80]byte)(unsafe.Add(unsafe.Pointer(s), unsafe.Offsetof(s.addr3)))
}

// CQE32 is a result of 32 bytes. What Extra means depends on the operation.
type CQE32 struct {
	CQE
	Extra [2]uint64
}

// Reap32 is [Ring.Reap] for rings with [SetupCQE32] or [SetupCQEMixed]. Extra is
// zero for a short result.
func (r *Ring) Reap32(dst []CQE32) int {
	for i := range dst {
		if !r.cq.take(&dst[i]) {
			return i
		}
	}
	return len(dst)
}

// reapFirstHalves is Reap for a queue that may hold long results.
func (q *completionQueue) reapFirstHalves(dst []CQE) int {
	var c CQE32
	for i := range dst {
		if !q.take(&c) {
			return i
		}
		dst[i] = c.CQE
	}
	return len(dst)
}

// take moves the oldest result of either size to c, and reports whether there was one.
func (q *completionQueue) take(c *CQE32) bool {
	for head := *q.head; head != atomic.LoadUint32(q.tail); head = *q.head {
		i := head << q.shift & uint32(len(q.entries)-1)
		*c = CQE32{CQE: q.entries[i]}
		// In a mixed queue a long result takes two places, and never wraps.
		twoPlaces := q.mixed && c.Flags&cqe32 != 0
		if twoPlaces || q.shift != 0 {
			c.Extra = *(*[2]uint64)(unsafe.Pointer(&q.entries[i+1]))
		}
		if twoPlaces {
			head++
		}
		atomic.StoreUint32(q.head, head+1)
		if !q.mixed || c.Flags&cqeSkip == 0 {
			return true
		}
	}
	return false
}
