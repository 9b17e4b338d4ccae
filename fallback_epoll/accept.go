package epoll

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

// A listener is watched only while an Accept waits on it, so a full loop is never woken. It is
// level-triggered, since a loop accepts only as many clients as it has room for.
type listener struct {
	aio.Socket
	waiting fifo.Queue[*aio.Op]
	watched bool
	backlog bool // The last accept succeeded, so more clients may be queued.
}

func (e *engine) accept(op *aio.Op) {
	l := &e.listeners[op.Socket.Slot]
	l.Socket = op.Socket
	l.waiting.Push(&op.Link, op)
}

func (e *engine) watchListeners() {
	for i := range e.listeners {
		switch l := &e.listeners[i]; {
		case l.waiting.Len() == 0:
			e.unwatch(l)
		case !l.watched:
			event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLEXCLUSIVE, Fd: l.Slot, Pad: tagListener}
			errno := e.control(unix.EPOLL_CTL_ADD, l.FD, event)
			l.watched = errno == 0
			if !l.watched {
				e.results.Finish(l.waiting.Pop(), -int(errno))
			}
		}
	}
}

func (e *engine) unwatch(l *listener) {
	if l.watched {
		l.watched = false
		_ = e.control(unix.EPOLL_CTL_DEL, l.FD, unix.EpollEvent{})
	}
}

func (e *engine) acceptClients(l *listener, slept bool) {
	for l.waiting.Len() > 0 {
		e.performed[aio.Accept]++
		res := accept(l.FD, l.waiting.First().Peer)
		l.backlog = res >= 0
		if res == again {
			break
		}
		e.results.Finish(l.waiting.Pop(), res)
	}
	// The kernel wakes the first idle loop in the listener's wait queue. Unregistering and registering
	// again moves this loop to the end, so another gets the next client.
	if slept && e.config.Loops > 1 {
		e.unwatch(l)
	}
}

// acceptBacklog accepts from listeners that may still have queued clients. It is called when more
// events are ready than one wait returns. A listener's event then comes only once in each pass over
// all the busy sockets, which is too seldom when many clients connect.
func (e *engine) acceptBacklog() {
	for i := range e.listeners {
		if l := &e.listeners[i]; l.backlog {
			e.acceptClients(l, false)
		}
	}
}

func (e *engine) cancelAccept(op *aio.Op) {
	if !op.Link.Queued() {
		return
	}
	op.Link.Leave()
	e.results.Cancelled(op)
	if l := &e.listeners[op.Socket.Slot]; l.waiting.Len() == 0 {
		e.unwatch(l) // This cannot wait for the next turn, since the caller may close the listener.
	}
}
