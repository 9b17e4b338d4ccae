package proactor

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

// pipes keeps a group for each lane, so that a file system that hangs holds only its own.
type pipes struct {
	all    []*pipe
	groups map[*aio.Lane]*pipeGroup
}

// A pipeGroup has a few pipes for splices, which queue when all are in use.
type pipeGroup struct {
	members [4]pipe
	waiting fifo.Queue[*aio.Op]
}

func (ps *pipes) group(lane *aio.Lane) *pipeGroup {
	if g := ps.groups[lane]; g != nil {
		return g
	}
	g := new(pipeGroup)
	for i := range g.members {
		g.members[i] = pipe{group: g, index: int32(len(ps.all))}
		ps.all = append(ps.all, &g.members[i])
	}
	if ps.groups == nil {
		ps.groups = map[*aio.Lane]*pipeGroup{}
	}
	ps.groups[lane] = g
	return g
}

type pipe struct {
	host.Pipe
	group  *pipeGroup
	index  int32
	open   bool
	step   spliceStep
	op     *aio.Op
	filled int32
}

// A spliceStep is the result that a pipe expects next.
type spliceStep uint8

const (
	unused   spliceStep = iota
	fromFile            // This splice is linked to the next one.
	toSocket
	toDrain // This step follows only a short write.
)

func (e *engine) splice(op *aio.Op) {
	g := e.pipes.group(op.Lane)
	g.waiting.Push(&op.Link, op)
	e.startSplices(g)
}

func (e *engine) startSplices(g *pipeGroup) {
	for i := range g.members {
		for p := &g.members[i]; p.step == unused && g.waiting.Len() > 0; {
			e.startSplice(p, g.waiting.Pop())
		}
	}
}

func (e *engine) startSplice(p *pipe, op *aio.Op) {
	if !p.open {
		var err error
		p.Pipe, err = host.NewPipe()
		if err != nil {
			op.Finish(0, err)
			e.results.Add(op)
			return
		}
		p.open = true
	}
	p.step, p.op = fromFile, op
	fd, flags := e.target(op.Socket)
	e.makeRoom(2)
	// The link is a hard one, so that the send also runs after a short read.
	e.sqe(labelSplice).Splice(op.File, op.Offset, p.In, -1, op.Length, 0).Flags(ring.HardLink).UserData(p.token())
	e.sqe(labelSplice).Splice(p.Out, -1, fd, -1, op.Length, unix.SPLICE_F_NONBLOCK).Flags(flags).UserData(p.token())
}

func (p *pipe) token() uint64 { return newToken(forPipe, p.index, 0) }

func (e *engine) spliced(p *pipe, cqe ring.CQE) {
	switch p.step {
	case fromFile:
		p.step, p.filled = toSocket, cqe.Res
		return
	case toSocket:
		e.results.Finish(p.op, int(min(p.filled, cqe.Res)))
		if p.filled <= 0 { // Report the file's EOF or error, and not the empty pipe's EAGAIN.
			p.op.N, p.op.Err = 0, unix.Errno(-p.filled)
		}
		p.op = nil
		p.filled -= max(cqe.Res, 0)
		if p.filled > 0 {
			p.step = toDrain
			e.sqe(labelSplice).Splice(p.Out, -1, p.Drain, -1, int(p.filled), unix.SPLICE_F_NONBLOCK).UserData(p.token())
			return
		}
	case toDrain:
		if cqe.Res != p.filled { // What is left must never reach another client.
			p.Close()
			p.open = false
		}
	case unused:
		panic("proactor: a result for an unused pipe")
	}
	p.step = unused
	e.startSplices(p.group)
}

// cancelSplice lets a started splice finish, since it never waits for the peer.
func (e *engine) cancelSplice(op *aio.Op) {
	if op.Link.Queued() {
		op.Link.Leave()
		e.results.Cancelled(op)
	}
}

// close closes the pipes, except any that is still being filled. The kernel holds that pipe's lock for
// as long as the file system takes, and closing would wait for that.
func (ps *pipes) close() {
	for _, p := range ps.all {
		if p.open && p.op == nil {
			p.Close()
		}
	}
}
