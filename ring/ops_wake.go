package ring

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// MsgRing posts a CQE with that result and user data to the ring whose
// [Ring.FD] is given, which wakes it (Linux 5.18).
func (s *SQE) MsgRing(ringFD int, res int32, userData uint64) *SQE {
	s.len, s.off = uint32(res), userData
	return s.prepare(OpMsgRing, ringFD, 0)
}

// MsgRingCQEFlags is [SQE.MsgRing], and sets the flags of the CQE too (Linux 6.3).
func (s *SQE) MsgRingCQEFlags(ringFD int, res int32, userData uint64, flags CQEFlags) *SQE {
	s.MsgRing(ringFD, res, userData)
	s.opFlags, s.spliceIn = msgRingFlagsPass, int32(flags)
	return s
}

// MsgRingCQESkip is a flag of [SQE.MsgRingFD], with which the other ring gets no CQE.
const MsgRingCQESkip = 1 << 0

// MsgRingFD copies the file in a slot of this ring to a slot of another, which
// may be [AllocSlot], and posts a CQE with that user data there (Linux 6.0).
func (s *SQE) MsgRingFD(ringFD, slot, targetSlot int, userData uint64, flags int) *SQE {
	s.addr, s.addr3, s.off = msgSendFD, uint64(slot), userData
	return s.prepare(OpMsgRing, ringFD, flags).Direct(targetSlot)
}

// SyncMsgRing is [SQE.MsgRing] for a goroutine that has no ring (Linux 6.13).
func SyncMsgRing(ringFD int, res int32, userData uint64) error {
	var s SQE
	_, err := register(noRing, "send message", registerSendMsgRing, unsafe.Pointer(s.MsgRing(ringFD, res, userData)), 1)
	return err
}

// Flags of a futex. The kernel requires FutexSizeU32.
const (
	FutexSizeU32 = 2
	FutexPrivate = 128 // Only this process uses the futex.
)

// FutexMatchAny is the mask that matches every other.
const FutexMatchAny = 1<<32 - 1

// FutexWait waits for a wake whose mask shares a bit with this one. It fails
// with EAGAIN unless *futex is value (Linux 6.7).
func (s *SQE) FutexWait(futex *uint32, value, mask uint32, futexFlags int) *SQE {
	s.addr, s.off, s.addr3 = address(futex), uint64(value), uint64(mask)
	return s.prepare(OpFutexWait, futexFlags, 0)
}

// FutexWake wakes up to n waiters. The result is how many (Linux 6.7).
func (s *SQE) FutexWake(futex *uint32, n int, mask uint32, futexFlags int) *SQE {
	s.addr, s.off, s.addr3 = address(futex), uint64(length(n)), uint64(mask)
	return s.prepare(OpFutexWake, futexFlags, 0)
}

// FutexWaiter is struct futex_waitv.
type FutexWaiter struct {
	Value uint64
	Futex *uint32
	Flags uint32
	_     uint32
}

// FutexWaitv waits for any of at most 128 futexes. The result is the index of
// one that was woken (Linux 6.7).
func (s *SQE) FutexWaitv(waiters []FutexWaiter) *SQE {
	s.addr, s.len = address(unsafe.SliceData(waiters)), length(len(waiters))
	return s.prepare(OpFutexWaitv, 0, 0)
}

// Waitid waits for a child process to change state. info may be nil (Linux 6.7).
func (s *SQE) Waitid(idType, id int, info *unix.Siginfo, options int) *SQE {
	s.len, s.off, s.spliceIn = uint32(idType), address(info), int32(options)
	return s.prepare(OpWaitid, id, 0)
}
