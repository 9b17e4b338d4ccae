package proactor

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

// socket is what the engine knows of the connection in one slot.
type socket struct {
	aio.Socket
	waiter          *aio.Op // A Recv, or the Close that waits for the receive to end.
	unclaimedChunks []chunk // Results that came while no Recv was waiting.
	awaitingScratch fifo.Link[*socket]
	scratch         buffer // What a plain receive is filling.
	state           receiveState
	fixed           bool // It is in the ring's file table, at its slot.
	singleShot      bool // It has used RecvNow, which a multishot receive could overtake.
}

// target returns how an entry should name a socket.
func (e *engine) target(s aio.Socket) (fd int, flags ring.SQEFlags) {
	if !e.features.Has(aio.FixedFiles) {
		return int(s.FD), 0
	}
	if state := &e.sockets[s.Slot]; !state.fixed {
		if e.setFixed(s.Slot, s.FD) != nil {
			return int(s.FD), 0
		}
		state.fixed = true
	}
	return int(s.Slot), ring.FixedFile
}

func (e *engine) setFixed(slot, fd int32) error {
	e.counts[labelFileUpdate]++
	return e.ring.UpdateFiles(int(slot), []int32{fd})
}

// ResetOnClose resets a registered socket at once. Closing such a socket needs a shutdown, which would
// otherwise reach the peer first and look like a clean end.
func (e *engine) ResetOnClose(s aio.Socket) {
	e.Immediate.ResetOnClose(s)
	if e.sockets[s.Slot].fixed {
		disconnect(s)
	}
}

// closeSocket first ends the engine's own receive, which would otherwise keep the socket open and
// later deliver its result to the slot's next connection.
func (e *engine) closeSocket(op *aio.Op) {
	s := &e.sockets[op.Socket.Slot]
	if s.state != idle {
		s.waiter = op
		e.stopReceiving(s)
		return
	}
	s.awaitingScratch.Leave()
	for _, c := range s.unclaimedChunks {
		e.receiver.retire(c.buffer)
	}
	if s.fixed {
		// Before Linux 6.13 an older request keeps a removed file open.
		_ = unix.Shutdown(int(op.Socket.FD), unix.SHUT_RDWR)
		_ = e.setFixed(op.Socket.Slot, -1) // If this fails, the slot's next socket replaces the entry.
	}
	*s = socket{unclaimedChunks: s.unclaimedChunks[:0]}
	e.issue(e.requests.add(op))
}
