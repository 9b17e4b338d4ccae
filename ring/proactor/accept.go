package proactor

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

// maxSurplus is how many unclaimed clients stop a multishot accept.
const maxSurplus = 16

// listener is the state of a multishot accept. Single accepts are plain requests.
type listener struct {
	aio.Socket
	waiting fifo.Queue[*aio.Op]
	leaving fifo.Queue[*aio.Op] // Cancelled, and returned once the kernel lets go of the listener.
	surplus []int               // Clients that came while no Accept was waiting.
	armed   bool
}

func (e *engine) sharesAccept(op *aio.Op) bool {
	return op.Kind == aio.Accept && e.features.Has(aio.MultishotAccept)
}

func (l *listener) token() uint64 { return newToken(forAccept, l.Slot, 0) }

func (e *engine) accept(op *aio.Op) {
	l := &e.listeners[op.Socket.Slot]
	l.Socket = op.Socket
	l.waiting.Push(&op.Link, op)
	e.matchClients(l)
}

func (e *engine) matchClients(l *listener) {
	for l.waiting.Len() > 0 && len(l.surplus) > 0 {
		op, fd := l.waiting.Pop(), l.surplus[0]
		l.surplus = l.surplus[:copy(l.surplus, l.surplus[1:])]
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
		if l.surplus = append(l.surplus, int(cqe.Res)); len(l.surplus) == maxSurplus {
			e.cancel(l.token())
		}
	case cqe.Res != -int32(unix.ECANCELED) && l.waiting.Len() > 0:
		e.results.Finish(l.waiting.Pop(), int(cqe.Res))
	}
	if l.armed = cqe.More(); !l.armed {
		for l.leaving.Len() > 0 {
			e.results.Cancelled(l.leaving.Pop())
		}
	}
	e.matchClients(l)
}

func (e *engine) cancelAccept(op *aio.Op) {
	if op.Link.Queued() {
		l := &e.listeners[op.Socket.Slot]
		l.leaving.Push(&op.Link, op)
		e.cancel(l.token())
	}
}
