package proactor

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

// A multishot accept is cancelled when maxUnclaimed accepted sockets are waiting for an Accept.
const maxUnclaimed = 16

// listener is the state of a multishot accept. Single accepts are plain requests.
type listener struct {
	aio.Socket
	waiting    fifo.Queue[*aio.Op]
	cancelling fifo.Queue[*aio.Op] // These are cancelled, and complete once the multishot request has ended.
	unclaimed  []int               // Sockets that were accepted while no Accept was waiting.
	armed      bool
	stopping   bool // The multishot request is being cancelled.
	wanted     bool // An Accept has been submitted since the last Wait.
}

func (e *engine) usesMultishotAccept(op *aio.Op) bool {
	return op.Kind == aio.Accept && e.features.Has(aio.MultishotAccept)
}

func (l *listener) token() uint64 { return newToken(forAccept, l.Slot, 0) }

func (e *engine) accept(op *aio.Op) {
	l := &e.listeners[op.Socket.Slot]
	l.Socket, l.wanted = op.Socket, true
	l.waiting.Push(&op.Link, op)
	e.matchClients(l)
}

func (e *engine) matchClients(l *listener) {
	for l.waiting.Len() > 0 && len(l.unclaimed) > 0 {
		op, fd := l.waiting.Pop(), l.unclaimed[0]
		l.unclaimed = l.unclaimed[:copy(l.unclaimed, l.unclaimed[1:])]
		host.PeerOf(fd, op.Peer) // A multishot accept has nowhere to put each address.
		e.results.Finish(op, fd)
	}
	if l.waiting.Len() > 0 && !l.armed {
		l.armed = true
		e.sqe(labelAcceptMultishot).AcceptMultishot(int(l.FD), host.AcceptFlags).UserData(l.token())
	}
}

func (e *engine) accepted(l *listener, cqe ring.CQE) {
	switch {
	case cqe.Res >= 0:
		l.unclaimed = append(l.unclaimed, int(cqe.Res))
		if len(l.unclaimed) >= maxUnclaimed {
			e.stopAccepting(l)
		}
	case cqe.Res != -int32(unix.ECANCELED) && l.waiting.Len() > 0:
		e.results.Finish(l.waiting.Pop(), int(cqe.Res))
	}
	l.armed = cqe.More()
	if !l.armed {
		l.stopping = false
		for l.cancelling.Len() > 0 {
			e.results.Cancelled(l.cancelling.Pop())
		}
	}
	e.matchClients(l)
}

func (e *engine) cancelAccept(op *aio.Op) {
	if op.Link.Queued() {
		l := &e.listeners[op.Socket.Slot]
		l.cancelling.Push(&op.Link, op)
		e.stopAccepting(l)
	}
}

// stopUnwantedAccepts leaves new clients in the backlog of a loop that is full or draining.
func (e *engine) stopUnwantedAccepts() {
	for i := range e.listeners {
		l := &e.listeners[i]
		if !l.wanted && l.waiting.Len() == 0 {
			e.stopAccepting(l)
		}
		l.wanted = false
	}
}

func (e *engine) stopAccepting(l *listener) {
	if l.armed && !l.stopping {
		l.stopping = true
		e.cancel(l.token())
	}
}
