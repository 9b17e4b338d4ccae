package proactor

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/ring"
)

// The kernel adds POLLRDHUP to every poll. So once a peer has ended its own stream, a single poll for
// room ends at once, however full the socket is. Such a socket gets a multishot poll instead. That
// reports the half-close once and stays in flight, and is cancelled when it has reported room.
type roomPoll uint8

const (
	singlePoll roomPoll = iota
	multishotPoll
	roomFound // The multishot poll is being cancelled.
)

// roomPolled takes a result of r's poll for POLLOUT. It returns the poll's outcome, or false if the wait goes on.
func (e *engine) roomPolled(r *request, cqe ring.CQE) (res int32, ended bool) {
	ready := cqe.Res > 0 && cqe.Res&(unix.POLLOUT|unix.POLLERR|unix.POLLHUP) != 0
	if cqe.More() {
		if ready && r.roomPoll != roomFound {
			r.roomPoll = roomFound
			e.cancel(r.op.Token)
		}
		return 0, false
	}

	was := r.roomPoll
	r.roomPoll = singlePoll
	switch {
	case ready || was == roomFound:
		return unix.POLLOUT, true
	case was == multishotPoll && cqe.Res == -int32(unix.EINVAL): // Linux 5.12 has no multishot poll, so its caller must try again.
		return unix.POLLOUT, true
	case cqe.Res < 0:
		return cqe.Res, true
	case r.cancelled:
		return -int32(unix.ECANCELED), true
	}
	r.roomPoll = multishotPoll
	e.sqe(labelPoll).PollMultishot(int(r.op.Socket.FD), unix.POLLOUT).UserData(r.op.Token)
	return 0, false
}
