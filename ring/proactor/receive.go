package proactor

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/ring"
)

// There are two ways to receive, and neither ties a buffer to an idle socket. With provided buffers,
// the kernel picks one when bytes arrive. Without them, or when they have run out, the engine polls
// and then receives into a scratch buffer. A scratch buffer is in use for only one turn, so clients
// that hold many provided buffers can slow the others down but cannot stop them.
type receiveState uint8

const (
	idle      receiveState = iota // The kernel has no request for the socket.
	selecting                     // A receive that picks a provided buffer is in flight.
	stopping                      // That receive is being cancelled, or for a Close, a poll.
	polling
	filling // A non-blocking receive into a scratch buffer is in flight.
)

// A socket's multishot receive is cancelled when maxUnclaimedChunks results are waiting for a Recv.
const maxUnclaimedChunks = 4

// A chunk is the result of one receive.
type chunk struct {
	res    int32
	buffer buffer
	offset int32 // Where in the buffer its res bytes begin.
}

func (e *engine) receive(op *aio.Op) {
	s := &e.sockets[op.Socket.Slot]
	s.Socket, s.waiter = op.Socket, op
	if len(s.unclaimedChunks) > 0 {
		first := s.unclaimedChunks[0]
		s.unclaimedChunks = s.unclaimedChunks[:copy(s.unclaimedChunks, s.unclaimedChunks[1:])]
		e.deliver(s, first)
	} else if s.state == idle && !s.awaitingScratch.Queued() {
		e.arm(s)
	}
}

// RecvNow returns zero until the kernel has no receive for the socket, and all earlier results are claimed.
func (e *engine) RecvNow(socket aio.Socket, buf []byte) int {
	s := &e.sockets[socket.Slot]
	s.singleShot = true
	if s.state == selecting { // A poll takes no bytes, and is left to end by itself.
		e.stopReceiving(s)
	}
	if s.state != idle || len(s.unclaimedChunks) > 0 {
		return 0
	}
	e.counts[labelRecvNow]++
	return host.RecvNow(socket, buf)
}

func (s *socket) token() uint64 { return newToken(forReceive, s.Slot, 0) }

func (e *engine) arm(s *socket) {
	if e.receiver.provided == nil {
		e.poll(s)
		return
	}
	fd, flags := e.target(s.Socket)
	var sqe *ring.SQE
	if e.features.Has(aio.Multishot) && !s.singleShot {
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

// receiveIntoScratch starts receives for readable sockets, as long as scratch buffers are free.
func (e *engine) receiveIntoScratch() {
	for r := &e.receiver; r.awaitingScratch.Len() > 0 && len(r.freeScratch) > 0; {
		s := r.awaitingScratch.Pop()
		s.scratch, s.state = r.takeScratch(), filling
		fd, flags := e.target(s.Socket)
		e.sqe(labelRecv).Recv(fd, r.bytes(s.scratch)[:e.MaxRecv()], unix.MSG_DONTWAIT).Flags(flags).UserData(s.token())
	}
}

func (e *engine) received(s *socket, cqe ring.CQE) {
	was, result := s.state, chunk{res: cqe.Res, buffer: s.scratch}
	switch id, ok := cqe.BufferID(); {
	case ok && e.receiver.shared == nil:
		result.buffer = providedBuffer(id)
	case ok && cqe.Res > 0: // A result without bytes takes no part of a shared buffer.
		e.counts[labelSharedBuffer]++
		result.buffer, result.offset = providedBuffer(id), e.receiver.shared[id].claim(cqe)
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
			e.receiver.awaitingScratch.Push(&s.awaitingScratch, s)
		}
	case errno == unix.EAGAIN, errno == unix.ECANCELED:
		e.receiver.retire(result.buffer)
		if s.waiter != nil {
			e.poll(s)
		}
	case s.waiter != nil:
		e.deliver(s, result)
	default:
		s.unclaimedChunks = append(s.unclaimedChunks, result)
		if len(s.unclaimedChunks) >= maxUnclaimedChunks {
			e.stopReceiving(s)
		}
	}
}

func (e *engine) deliver(s *socket, c chunk) {
	op := s.waiter
	s.waiter, op.Buf = nil, nil
	// Only a provided buffer may be held beyond a turn. A scratch buffer never needs to be, since it
	// was filled within the limit.
	if limit := int32(e.MaxRecv()); c.res > limit && c.buffer > 0 {
		s.unclaimedChunks = slices.Insert(s.unclaimedChunks, 0, chunk{res: c.res - limit, buffer: c.buffer, offset: c.offset + limit})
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

// cancelReceive completes op as cancelled. The kernel's request stays in flight, since it uses none of
// the caller's memory.
func (e *engine) cancelReceive(op *aio.Op) {
	if s := &e.sockets[op.Socket.Slot]; s.waiter == op {
		s.waiter = nil
		s.awaitingScratch.Leave()
		e.results.Cancelled(op)
	}
}
