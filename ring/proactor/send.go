package proactor

import (
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/ring"
)

// send prepares the entry for a Send, in the form that the engine's features allow.
func (e *engine) send(r *request) *ring.SQE {
	op := r.op
	fd, flags := e.target(op.Socket)
	if len(op.Head) > 0 {
		return e.sendWithHead(r, fd).Flags(flags)
	}
	if e.features.Has(aio.FixedSend) {
		if index, ok := e.fixedIndex(op.Buf); ok {
			return e.sqe(labelSendFixed).SendFixed(fd, op.Buf, host.SendFlags(op), index).Flags(flags)
		}
	}
	return e.sqe(labelSend).Send(fd, op.Buf, host.SendFlags(op)).Flags(flags)
}

func (e *engine) sendWithHead(r *request, fd int) *ring.SQE {
	op := r.op
	// A bundle that may wait ends only when all of it is sent, which would hide a slow client's progress.
	if op.Flags&aio.NoWait != 0 && len(e.freeBundles) > 0 {
		r.bundle = e.fillBundle(op)
		return e.sqe(labelSendBundle).SendBundle(fd, r.bundle.group, host.SendFlags(op))
	}
	if r.message == nil {
		r.message = e.spareMessages.Get()
	}
	return e.sqe(labelSendmsg).Sendmsg(fd, r.message.Fill(op), host.SendFlags(op))
}

// releaseHead frees what sendWithHead took, once the Send has its result.
func (e *engine) releaseHead(r *request) {
	if r.bundle != nil {
		e.releaseBundle(r.bundle, r.op)
	} else {
		*r.message = host.Message{}
		e.spareMessages.Put(r.message)
	}
	r.bundle, r.message = nil, nil
}
