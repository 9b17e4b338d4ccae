package ring

import "golang.org/x/sys/unix"

// Accept takes a connection from a listener. The result is its descriptor.
// addr and addrLen may both be nil; otherwise *addrLen must be the size of *addr.
func (s *SQE) Accept(fd int, addr *unix.RawSockaddrAny, addrLen *uint32, flags int) *SQE {
	s.addr, s.off = address(addr), address(addrLen)
	return s.prepare(OpAccept, fd, flags)
}

// AcceptMultishot gives a CQE for every connection, without limit, until one
// lacks [CQE.More] (Linux 5.19).
func (s *SQE) AcceptMultishot(fd, flags int) *SQE {
	s.ioprio |= acceptMultishot
	return s.prepare(OpAccept, fd, flags)
}

// Recv receives into buf. It waits for data even on a non-blocking socket,
// unless msgFlags has MSG_DONTWAIT.
func (s *SQE) Recv(fd int, buf []byte, msgFlags int) *SQE {
	return s.prepare(OpRecv, fd, msgFlags).buffer(buf)
}

// RecvSelect receives into a buffer that the kernel takes from the [BufferRing]
// of that group, and names in [CQE.BufferID]. If there is none it fails with
// ENOBUFS, and the data stays in the socket.
func (s *SQE) RecvSelect(fd int, group uint16, msgFlags int) *SQE {
	return s.prepare(OpRecv, fd, msgFlags).BufferSelect(group)
}

// RecvMultishot repeats [SQE.RecvSelect] until a CQE lacks [CQE.More], as at
// the end of the stream or on ENOBUFS (Linux 6.0).
func (s *SQE) RecvMultishot(fd int, group uint16, msgFlags int) *SQE {
	s.ioprio |= recvMultishot
	return s.RecvSelect(fd, group, msgFlags)
}

// Send sends from buf. The kernel may reorder sends that are in flight together
// on a socket, so keep to one, or link them and pass MSG_WAITALL.
func (s *SQE) Send(fd int, buf []byte, msgFlags int) *SQE {
	return s.prepare(OpSend, fd, msgFlags).buffer(buf)
}

// SendFixed is [SQE.Send] from a part of the registered buffer with that index.
// It copies, and gives one CQE. Linux 7.3 has it; a kernel without it gives EINVAL.
func (s *SQE) SendFixed(fd int, buf []byte, msgFlags int, index uint16) *SQE {
	return s.Send(fd, buf, msgFlags).fixedBuffer(index)
}

// SendVectorized is [SQE.Send] from several buffers, without the header that
// [SQE.Sendmsg] needs (Linux 6.17).
func (s *SQE) SendVectorized(fd int, iov []unix.Iovec, msgFlags int) *SQE {
	s.ioprio |= sendVectorized
	return s.prepare(OpSend, fd, msgFlags).vectors(iov)
}

// SendBundle sends, in order, the buffers that [BufferRing.Add] put in a group,
// so each socket needs its own group. A CQE counts bytes from the buffer of
// [CQE.BufferID] on, and has [CQE.More] if the request goes on. An empty group
// gives ENOBUFS. See [FeatRecvSendBundle].
func (s *SQE) SendBundle(fd int, group uint16, msgFlags int) *SQE {
	return s.prepare(OpSend, fd, msgFlags).BufferSelect(group).Bundle()
}

// Sendmsg sends the buffers, address and control data of msg.
func (s *SQE) Sendmsg(fd int, msg *unix.Msghdr, msgFlags int) *SQE {
	return s.message(OpSendmsg, fd, msg, msgFlags)
}

// SendmsgZC is [SQE.Sendmsg] with the two CQEs of [SQE.SendZC] (Linux 6.1).
func (s *SQE) SendmsgZC(fd int, msg *unix.Msghdr, msgFlags int) *SQE {
	return s.message(OpSendmsgZC, fd, msg, msgFlags)
}

// SendmsgZCFixed is [SQE.SendmsgZC] from parts of the registered buffer with
// that index (Linux 6.15).
func (s *SQE) SendmsgZCFixed(fd int, msg *unix.Msghdr, msgFlags int, index uint16) *SQE {
	return s.SendmsgZC(fd, msg, msgFlags).fixedBuffer(index)
}

func (s *SQE) message(op Opcode, fd int, msg *unix.Msghdr, msgFlags int) *SQE {
	s.addr, s.len = address(msg), 1
	return s.prepare(op, fd, msgFlags)
}

// SendZC sends from buf without copying it (Linux 6.0). The first CQE has the
// result. If it has [CQE.More], even with an error, buf is in use until a
// second, the [CQE.Notification]: for TCP, until the peer acknowledges the data.
// Meanwhile buf counts as locked memory, and the result is ENOMEM at the limit.
func (s *SQE) SendZC(fd int, buf []byte, msgFlags int) *SQE {
	return s.prepare(OpSendZC, fd, msgFlags).buffer(buf)
}

// SendZCFixed is [SQE.SendZC] from a part of the registered buffer with that
// index, which is locked already.
func (s *SQE) SendZCFixed(fd int, buf []byte, msgFlags int, index uint16) *SQE {
	return s.SendZC(fd, buf, msgFlags).fixedBuffer(index)
}

// Shutdown ends one or both directions of a socket. It runs on a worker thread.
func (s *SQE) Shutdown(fd, how int) *SQE {
	s.len = uint32(how)
	return s.prepare(OpShutdown, fd, 0)
}

// Socket makes a socket. The result is its descriptor (Linux 5.19).
func (s *SQE) Socket(domain, typ, protocol int) *SQE {
	s.off, s.len = uint64(typ), uint32(protocol)
	return s.prepare(OpSocket, domain, 0)
}

// Connect connects a socket to an address, such as one from [Sockaddr].
func (s *SQE) Connect(fd int, addr *unix.RawSockaddrAny, addrLen uint32) *SQE {
	s.addr, s.off = address(addr), uint64(addrLen)
	return s.prepare(OpConnect, fd, 0)
}

// Bind gives a socket an address (Linux 6.11).
func (s *SQE) Bind(fd int, addr *unix.RawSockaddrAny, addrLen uint32) *SQE {
	s.addr, s.off = address(addr), uint64(addrLen)
	return s.prepare(OpBind, fd, 0)
}

// Listen makes a socket a listener (Linux 6.11).
func (s *SQE) Listen(fd, backlog int) *SQE {
	s.len = length(backlog)
	return s.prepare(OpListen, fd, 0)
}

// SendSetAddr gives a preceding [SQE.Send] or [SQE.SendZC] a destination, as
// sendto has (Linux 6.1).
func (s *SQE) SendSetAddr(addr *unix.RawSockaddrAny, addrLen uint32) *SQE {
	s.off, s.spliceIn = address(addr), int32(addrLen)
	return s
}

// ReportUsage makes the notification of a preceding zero-copy send say whether
// the data was copied after all; see [CQE.Copied] (Linux 6.2).
func (s *SQE) ReportUsage() *SQE {
	s.ioprio |= sendReportUsage
	return s
}

// DontWait makes a preceding accept fail with EAGAIN instead of waiting (Linux 6.10).
func (s *SQE) DontWait() *SQE {
	s.ioprio |= acceptDontWait
	return s
}

// Recvmsg receives into the buffers, address and control data of msg.
func (s *SQE) Recvmsg(fd int, msg *unix.Msghdr, msgFlags int) *SQE {
	return s.message(OpRecvmsg, fd, msg, msgFlags)
}

// RecvmsgMultishot is [SQE.RecvMultishot] for messages. Only the Namelen and
// Controllen of msg count: they reserve room in each buffer, which
// [ParseRecvmsg] takes apart (Linux 6.0).
func (s *SQE) RecvmsgMultishot(fd int, msg *unix.Msghdr, group uint16, msgFlags int) *SQE {
	s.ioprio |= recvMultishot
	return s.Recvmsg(fd, msg, msgFlags).BufferSelect(group)
}
