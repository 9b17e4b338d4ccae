package proactor

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/ring"
)

// There are two ways to receive, and neither ties a buffer to an idle socket. With
// provided buffers, the kernel picks one when bytes arrive. Without them, or when
// they have run out, the engine polls and then receives into a scratch buffer.
// Scratch buffers are only ever out for one turn, so clients that pile up
// provided buffers can slow the others down but cannot stop them.
type receiveState uint8

const (
	idle      receiveState = iota // The kernel has no request for the socket.
	selecting                     // A receive that picks a provided buffer.
	stopping                      // The same, or a poll, and it is being cancelled.
	polling
	filling // A receive into a scratch buffer, which does not wait.
)

// maxEarly is how many unclaimed results stop a socket's multishot receive.
const maxEarly = 4

// A chunk is the result of one receive.
type chunk struct {
	res    int32
	buffer buffer
	offset int32 // Where in the buffer its res bytes begin.
}

func (e *engine) receive(op *aio.Op) {
	s := &e.sockets[op.Socket.Slot]
	s.Socket, s.waiter = op.Socket, op
	if len(s.early) > 0 {
		first := s.early[0]
		s.early = s.early[:copy(s.early, s.early[1:])]
		e.deliver(s, first)
	} else if s.state == idle && !s.starved.Queued() {
		e.arm(s)
	}
}

func (s *socket) token() uint64 { return newToken(forReceive, s.Slot, 0) }

func (e *engine) arm(s *socket) {
	if e.receiver.provided == nil {
		e.poll(s)
		return
	}
	fd, flags := e.target(s.Socket)
	var sqe *ring.SQE
	if e.features.Has(aio.Multishot) {
		sqe = e.sqe(labelRecvMultishot).RecvMultishot(fd, bufferGroup, 0)
	} else {
		sqe = e.sqe(labelRecvProvided).RecvSelect(fd, bufferGroup, 0).PollFirst()
	}
	sqe.Flags(flags).UserData(s.token())
	s.state = selecting
}

func (e *engine) poll(s *socket) {
	fd, flags := e.target(s.Socket)
	e.sqe(labelPoll).PollAdd(fd, unix.POLLIN).Flags(flags).UserData(s.token())
	s.state = polling
}

// feedStarved starts receives for readable sockets, while scratch buffers last.
func (e *engine) feedStarved() {
	for r := &e.receiver; r.starved.Len() > 0 && len(r.freeScratch) > 0; {
		s := r.starved.Pop()
		s.scratch, s.state = r.takeScratch(), filling
		fd, flags := e.target(s.Socket)
		e.sqe(labelRecv).Recv(fd, r.bytes(s.scratch)[:e.MaxRecv()], unix.MSG_DONTWAIT).Flags(flags).UserData(s.token())
	}
}

func (e *engine) received(s *socket, cqe ring.CQE) {
	was, result := s.state, chunk{res: cqe.Res, buffer: s.scratch}
	if id, ok := cqe.BufferID(); ok {
		result.buffer = providedBuffer(id)
	}
	if !cqe.More() {
		s.state, s.scratch = idle, noBuffer
	}

	switch errno := unix.Errno(-cqe.Res); {
	case s.waiter != nil && s.waiter.Kind == aio.Close:
		e.receiver.retire(result.buffer)
		if s.state == idle {
			e.closeSocket(s.waiter)
		}
	case was == polling && cqe.Res >= 0, errno == unix.ENOBUFS:
		if s.waiter != nil {
			e.receiver.starved.Push(&s.starved, s)
		}
	case errno == unix.EAGAIN, errno == unix.ECANCELED:
		e.receiver.retire(result.buffer)
		if s.waiter != nil {
			e.poll(s)
		}
	case s.waiter != nil:
		e.deliver(s, result)
	default:
		if s.early = append(s.early, result); len(s.early) >= maxEarly {
			e.stopReceiving(s)
		}
	}
}

func (e *engine) deliver(s *socket, c chunk) {
	op := s.waiter
	s.waiter, op.Buf = nil, nil
	// Only a provided buffer may stay out beyond a turn. A scratch one was filled within the limit.
	if limit := int32(e.MaxRecv()); c.res > limit && c.buffer > 0 {
		s.early = slices.Insert(s.early, 0, chunk{res: c.res - limit, buffer: c.buffer, offset: c.offset + limit})
		c.res = limit
	} else {
		e.receiver.retire(c.buffer)
	}
	if c.res > 0 {
		op.Buf = e.receiver.bytes(c.buffer)[c.offset:][:c.res]
	}
	e.results.Finish(op, int(c.res))
}

func (e *engine) stopReceiving(s *socket) {
	if s.state == selecting || s.state == polling {
		s.state = stopping
		e.cancel(s.token())
	}
}

// cancelReceive leaves the kernel's request be: it uses nothing of the caller's.
func (e *engine) cancelReceive(op *aio.Op) {
	if s := &e.sockets[op.Socket.Slot]; s.waiter == op {
		s.waiter = nil
		s.starved.Leave()
		e.results.Cancelled(op)
	}
}
