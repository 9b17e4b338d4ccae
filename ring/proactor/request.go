package proactor

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/ring"
)

// A request is an operation that maps to one entry of the ring at a time. It also
// keeps the operation's memory reachable, which an address in the ring does not.
type request struct {
	op         *aio.Op
	message    *host.Message // A Send with a Head has either this or a bundle.
	bundle     *bundle
	generation uint32
	sent       int32 // The bytes that a zero-copy or bundled send has reported before its last result.
	polling    bool  // The socket was not ready, so a poll is in flight, and a retry follows it.
	cancelled  bool
	roomPoll   roomPoll
}

type requests struct {
	all  []request
	free []int32
}

// add returns a request that is valid until the next add.
func (rs *requests) add(op *aio.Op) *request {
	if len(rs.free) == 0 {
		rs.free = append(rs.free, int32(len(rs.all)))
		rs.all = append(rs.all, request{})
	}
	index := rs.free[len(rs.free)-1]
	rs.free = rs.free[:len(rs.free)-1]
	r := &rs.all[index]
	*r = request{op: op, generation: r.generation + 1}
	op.Token = newToken(forRequest, index, r.generation)
	return r
}

func (rs *requests) find(t token) *request {
	r := &rs.all[t.index()]
	if r.op == nil || r.op.Token != uint64(t) {
		panic("proactor: a result for a request that has ended")
	}
	return r
}

func (rs *requests) remove(r *request) {
	rs.free = append(rs.free, token(r.op.Token).index())
	r.op.Token, r.op = 0, nil
}

func (e *engine) issue(r *request) {
	op := r.op
	var sqe *ring.SQE
	switch op.Kind {
	case aio.Accept:
		op.Peer.Len = unix.SizeofSockaddrAny
		sqe = e.sqe(labelAccept).Accept(int(op.Socket.FD), &op.Peer.Raw, &op.Peer.Len, host.AcceptFlags)
	case aio.Send:
		sqe = e.send(r)
	case aio.SendZeroCopy:
		fd, flags := e.target(op.Socket)
		sqe = e.sqe(labelSendZC)
		if index, ok := e.fixedIndex(op.Buf); ok {
			sqe.SendZCFixed(fd, op.Buf, host.SendFlags(op), index).Flags(flags)
		} else {
			sqe.SendZC(fd, op.Buf, host.SendFlags(op)).Flags(flags)
		}
	case aio.Writable:
		fd, flags := e.target(op.Socket)
		sqe = e.sqe(labelPoll).PollAdd(fd, unix.POLLOUT).Flags(flags)
	case aio.Open:
		sqe = e.sqe(labelOpen).Openat2(op.File, &op.Opening.Path[0], &op.Opening.How)
	case aio.Read:
		sqe = e.read(op)
	case aio.Write:
		sqe = e.write(op)
	case aio.Close:
		sqe = e.sqe(labelClose).Close(int(op.Socket.FD))
	case aio.CloseFile:
		sqe = e.sqe(labelClose).Close(op.File)
	default:
		panic("proactor: cannot issue " + op.Kind.String())
	}
	sqe.UserData(op.Token)
}

func (e *engine) read(op *aio.Op) (sqe *ring.SQE) {
	file, flags := e.readTarget(op)
	if index, ok := e.fixedIndex(op.Buf); ok {
		sqe = e.sqe(labelReadFixed).ReadFixed(file, op.Buf, op.Offset, index, host.ReadFlags(op))
	} else {
		sqe = e.sqe(labelRead).Read(file, op.Buf, op.Offset, host.ReadFlags(op))
	}
	if op.Lane != nil && op.Flags&aio.Prompt == 0 {
		// Even starting a read can block: for the file's block map, or for a block-layer request tag.
		flags |= ring.Async
	}
	return sqe.Flags(flags)
}

// write always uses a kernel worker, since even starting a write can wait for the journal.
func (e *engine) write(op *aio.Op) *ring.SQE {
	if index, ok := e.fixedIndex(op.Buf); ok {
		return e.sqe(labelWriteFixed).WriteFixed(op.File, op.Buf, op.Offset, index, 0).Flags(ring.Async)
	}
	return e.sqe(labelWrite).Write(op.File, op.Buf, op.Offset, 0).Flags(ring.Async)
}

func (e *engine) requestDone(r *request, cqe ring.CQE) {
	op, res := r.op, cqe.Res
	switch {
	case op.Kind == aio.Writable, op.Kind == aio.Send && r.polling:
		var ended bool
		res, ended = e.roomPolled(r, cqe)
		if !ended {
			return
		}
	case cqe.More():
		r.sent += res
		return
	case cqe.Notification():
		res = r.sent
	case r.sent > 0:
		res = r.sent + max(res, 0)
	}

	again := r.polling && res >= 0
	// Older kernels honour O_NONBLOCK on a socket instead of waiting.
	unready := res == -int32(unix.EAGAIN) && op.Flags&aio.NoWait == 0 && (op.Kind == aio.Accept || op.Kind == aio.Send)
	r.polling = unready
	switch {
	case (again || unready) && r.cancelled:
		e.results.Cancelled(op)
	case again:
		e.issue(r)
		return
	case unready:
		events := uint32(unix.POLLOUT)
		if op.Kind == aio.Accept {
			events = unix.POLLIN
		}
		e.sqe(labelPoll).PollAdd(int(op.Socket.FD), events).UserData(op.Token)
		return
	case op.Kind == aio.Open && res >= 0:
		// The ring always runs STATX on a worker. This inode is in memory, so a plain fstat is
		// cheaper.
		op.Finish(host.Describe(int(res), op.Opening))
		e.results.Add(op)
	case op.Kind == aio.Writable:
		e.results.Finish(op, int(min(res, 0)))
	default:
		e.results.Finish(op, int(res))
	}
	if len(op.Head) > 0 {
		e.releaseHead(r)
	}
	e.requests.remove(r)
}

func (e *engine) cancelRequest(op *aio.Op) {
	if op.Token == 0 {
		return
	}
	e.requests.find(token(op.Token)).cancelled = true
	e.cancel(op.Token)
	if op.Kind == aio.SendZeroCopy {
		disconnect(op.Socket)
	}
}

// disconnect resets a connection but keeps its descriptor. It is the only way to get a zero-copy
// buffer back from a peer that has stopped reading.
func disconnect(s aio.Socket) {
	unspecified := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	// The unix package has no Sockaddr for this family.
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(s.FD), uintptr(unsafe.Pointer(&unspecified)), unsafe.Sizeof(unspecified))
}
