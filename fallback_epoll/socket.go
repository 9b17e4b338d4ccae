package epoll

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	wantInput = unix.EPOLLIN | unix.EPOLLRDHUP
	wantRoom  = unix.EPOLLOUT
	broken    = unix.EPOLLHUP | unix.EPOLLERR
)

// socket is what the engine knows of the connection in one slot.
type socket struct {
	aio.Socket
	generation int32
	interest   uint32 // What epoll is watching for; zero if it is not in the set.
	incoming   *aio.Op
	outgoing   *aio.Op // A Send or a Writable that waits for room.
	link       fifo.Link[*socket]
	readable   bool
	endPending bool // EOF or an error follows the buffered bytes, and will trigger no further edge.
}

func (e *engine) socketOf(op *aio.Op) *socket {
	s := &e.sockets[op.Socket.Slot]
	s.Socket = op.Socket
	return s
}

func (e *engine) receive(op *aio.Op) {
	s := e.socketOf(op)
	s.incoming = op
	if s.readable {
		e.readable.Push(&s.link, s)
	} else if s.interest&wantInput == 0 {
		e.watch(s, s.interest|wantInput)
	}
}

// receiveAll reads this turn's input into the arena. Sockets that do not fit wait for the next turn.
func (e *engine) receiveAll() {
	size := e.MaxRecv()
	for free := e.arena; e.readable.Len() > 0 && len(free) >= size; {
		s := e.readable.Pop()
		e.performed[aio.Recv]++
		res := recv(s.FD, free[:size])
		// A short read means that the socket is empty, which saves a call that would return EAGAIN.
		s.readable = res == size || s.endPending && res != again
		if res == again {
			e.receive(s.incoming)
			continue
		}
		n := max(res, 0)
		s.incoming.Buf, free = free[:n:n], free[n:]
		e.results.Finish(s.incoming, res)
		s.incoming = nil
	}
}

func (e *engine) RecvNow(socket aio.Socket, buf []byte) int {
	s := &e.sockets[socket.Slot]
	e.performed[aio.Recv]++
	n := host.RecvNow(socket, buf)
	s.readable = n == len(buf) || s.endPending
	return n
}

func (e *engine) send(op *aio.Op) {
	var res int
	if len(op.Head) > 0 {
		e.messages++
		res = sendmsg(op.Socket.FD, e.message.Fill(op), host.SendFlags(op))
	} else {
		e.performed[aio.Send]++
		res = send(op.Socket.FD, op.Buf, host.SendFlags(op))
	}
	if res == again && op.Flags&aio.NoWait == 0 {
		e.awaitRoom(op)
	} else {
		e.results.Finish(op, res)
	}
}

// awaitRoom waits for EPOLLOUT. For a Writable it calls epoll_ctl even if the socket is already
// watched, since the edge may have passed after the write that found the socket full.
func (e *engine) awaitRoom(op *aio.Op) {
	s := e.socketOf(op)
	s.outgoing = op
	if s.interest&wantRoom == 0 || op.Kind == aio.Writable && !e.level {
		e.watch(s, s.interest|wantRoom)
	}
}

func (e *engine) ready(s *socket, events uint32) {
	var unwanted uint32
	if events&(wantInput|broken) != 0 {
		s.readable = true
		s.endPending = s.endPending || events&(unix.EPOLLRDHUP|broken) != 0
		if s.incoming == nil {
			unwanted |= wantInput
		} else if !s.link.Queued() {
			e.readable.Push(&s.link, s)
		}
	}
	if events&(wantRoom|broken) != 0 {
		op := s.outgoing
		s.outgoing = nil
		switch {
		case op == nil:
			unwanted |= wantRoom
		case op.Kind == aio.Send:
			e.send(op)
		default:
			e.results.Finish(op, 0)
		}
	}
	if e.level && s.interest&unwanted != 0 {
		e.watch(s, s.interest&^unwanted)
	}
}

// watch sets a socket's interest. If it cannot, the operations that wait fail.
func (e *engine) watch(s *socket, interest uint32) {
	action := unix.EPOLL_CTL_MOD
	if s.interest == 0 {
		action = unix.EPOLL_CTL_ADD
	} else if interest == 0 {
		action = unix.EPOLL_CTL_DEL // Otherwise epoll would still report errors, even with no interest.
	}
	event := unix.EpollEvent{Events: interest, Fd: s.Slot, Pad: s.generation}
	if !e.level {
		event.Events |= unix.EPOLLET
	}
	if errno := e.control(action, s.FD, event); errno != 0 {
		e.endWait(s, s.incoming, errno)
		e.endWait(s, s.outgoing, errno)
		return
	}
	s.interest = interest
}

func (e *engine) cancelOnSocket(op *aio.Op) {
	e.endWait(&e.sockets[op.Socket.Slot], op, unix.ECANCELED)
}

// endWait fails op, if it is waiting on s.
func (e *engine) endWait(s *socket, op *aio.Op, errno unix.Errno) {
	switch op {
	case nil:
		return
	case s.incoming:
		s.incoming = nil
		s.link.Leave()
	case s.outgoing:
		s.outgoing = nil
	default:
		return
	}
	e.results.Finish(op, -int(errno))
}

func (e *engine) closeSocket(op *aio.Op) {
	s := &e.sockets[op.Socket.Slot]
	*s = socket{generation: (s.generation + 1) & math.MaxInt32}
	e.performed[aio.Close]++
	op.Finish(0, unix.Close(int(op.Socket.FD)))
	e.results.Add(op)
}
