package ring

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Nop does nothing, and completes with zero.
func (s *SQE) Nop() *SQE {
	return s.prepare(OpNop, -1, 0)
}

// PollAdd waits once for any of the events of poll, such as POLLIN. The result
// is the events that are ready. POLLERR, POLLHUP and, unlike with poll, POLLRDHUP
// end the wait even if they were not asked for.
func (s *SQE) PollAdd(fd int, events uint32) *SQE {
	return s.prepare(OpPollAdd, fd, int(events))
}

// Cancel asks the kernel to cancel one request with that user data. The result
// is zero if it did, ENOENT if it found none, and EALREADY if the request is
// running. Either way the request gives its own last CQE, before or after this
// one, and not always with ECANCELED.
func (s *SQE) Cancel(userData uint64) *SQE {
	s.addr = userData
	return s.prepare(OpAsyncCancel, -1, 0)
}

// CancelFD is [SQE.Cancel] for every request on a file. The result is how many
// it found, which may be zero (Linux 5.19).
func (s *SQE) CancelFD(fd int) *SQE {
	return s.CancelMatch(Match{Flags: CancelByFD | CancelAll, FD: fd})
}

// Timeout completes with ETIME after a time on the monotonic clock.
func (s *SQE) Timeout(after *unix.Timespec) *SQE {
	s.addr, s.len = address(after), 1
	return s.prepare(OpTimeout, -1, 0)
}

// LinkTimeout cancels the entry before it, which must have [Link], unless that
// completes in time. The result is ETIME if it cancelled the request, and
// ECANCELED if the request finished first. When the two race it can also be
// an error of [SQE.Cancel].
func (s *SQE) LinkTimeout(after *unix.Timespec) *SQE {
	s.addr, s.len = address(after), 1
	return s.prepare(OpLinkTimeout, -1, 0)
}

// TimeoutFlags modify a timeout.
type TimeoutFlags uint32

const (
	// TimeoutAbs makes the time a reading of the clock, not a duration.
	TimeoutAbs TimeoutFlags = 1 << 0
	// TimeoutBoottime uses the clock that goes on during suspend (Linux 5.15).
	TimeoutBoottime TimeoutFlags = 1 << 2
	// TimeoutRealtime uses the wall clock (Linux 5.15).
	TimeoutRealtime TimeoutFlags = 1 << 3
	// TimeoutOfLink makes [SQE.TimeoutUpdate] change an [SQE.LinkTimeout] (Linux 5.15).
	TimeoutOfLink TimeoutFlags = 1 << 4
	// TimeoutETimeSuccess lets a chain go on after the timeout (Linux 5.16).
	TimeoutETimeSuccess TimeoutFlags = 1 << 5
	// TimeoutMultishot repeats the timeout count times, or with zero for ever (Linux 6.4).
	TimeoutMultishot TimeoutFlags = 1 << 6
)

// TimeoutWith is [SQE.Timeout] with flags. Unless count is zero, it completes
// early, with zero, once that many other requests have.
func (s *SQE) TimeoutWith(after *unix.Timespec, count uint32, flags TimeoutFlags) *SQE {
	s.Timeout(after)
	s.off, s.opFlags = uint64(count), uint32(flags)
	return s
}

// TimeoutRemove cancels the timeout with that user data.
func (s *SQE) TimeoutRemove(userData uint64) *SQE {
	s.addr = userData
	return s.prepare(OpTimeoutRemove, -1, 0)
}

// TimeoutUpdate gives the timeout with that user data a new time.
func (s *SQE) TimeoutUpdate(after *unix.Timespec, userData uint64, flags TimeoutFlags) *SQE {
	s.addr, s.off = userData, address(after)
	return s.prepare(OpTimeoutRemove, -1, int(flags|timeoutUpdate))
}

// PollMultishot repeats [SQE.PollAdd] for each new event, until a CQE lacks
// [CQE.More] (Linux 5.13).
func (s *SQE) PollMultishot(fd int, events uint32) *SQE {
	s.len = pollMultishot
	return s.PollAdd(fd, events)
}

// PollRemove cancels the poll with that user data.
func (s *SQE) PollRemove(userData uint64) *SQE {
	s.addr = userData
	return s.prepare(OpPollRemove, -1, 0)
}

// Flags of [SQE.PollUpdate].
const (
	PollUpdateEvents   = 1 << 1
	PollUpdateUserData = 1 << 2
)

// PollUpdate changes a poll that is in flight. Whichever of newUserData and
// events the flags do not name must be zero (Linux 5.13).
func (s *SQE) PollUpdate(userData, newUserData uint64, events uint32, flags int) *SQE {
	s.addr, s.off, s.len = userData, newUserData, uint32(flags)
	return s.prepare(OpPollRemove, -1, int(events))
}

// EpollCtl adds, changes or removes fd in an epoll set.
func (s *SQE) EpollCtl(epfd, op, fd int, event *unix.EpollEvent) *SQE {
	s.addr, s.len, s.off = address(event), uint32(op), uint64(fd)
	return s.prepare(OpEpollCtl, epfd, 0)
}

// EpollWait waits for events of an epoll set. The result is their number (Linux 6.15).
func (s *SQE) EpollWait(epfd int, events []unix.EpollEvent) *SQE {
	s.addr, s.len = address(unsafe.SliceData(events)), length(len(events))
	return s.prepare(OpEpollWait, epfd, 0)
}

// ProvideBuffers cuts mem into buffers of size bytes, and adds them to a group
// with ids from firstID on. A [BufferRing] does the same faster.
func (s *SQE) ProvideBuffers(mem []byte, size int, group, firstID uint16) *SQE {
	s.addr, s.len, s.off, s.bufIndex = address(unsafe.SliceData(mem)), length(size), uint64(firstID), group
	count := 0 // The kernel refuses it.
	if size > 0 {
		count = int(length(len(mem) / size))
	}
	return s.prepare(OpProvideBuffers, count, 0)
}

// RemoveBuffers takes back up to n buffers of [SQE.ProvideBuffers]. The result is how many.
func (s *SQE) RemoveBuffers(n int, group uint16) *SQE {
	s.bufIndex = group
	return s.prepare(OpRemoveBuffers, n, 0)
}
