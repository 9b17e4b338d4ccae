package ring

import "golang.org/x/sys/unix"

// Nop does nothing, and completes with zero.
func (s *SQE) Nop() *SQE {
	return s.prepare(OpNop, -1, 0)
}

// PollAdd waits once for any of the events of poll, such as POLLIN. The result
// is the events that are ready.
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
	return s.prepare(OpAsyncCancel, fd, cancelFD|cancelAll)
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
