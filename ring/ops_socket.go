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
	s.flags |= bufferSelect
	s.bufIndex = group
	return s.prepare(OpRecv, fd, msgFlags)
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
	s.ioprio |= recvSendFixedBuf
	s.bufIndex = index
	return s.SendZC(fd, buf, msgFlags)
}

// Shutdown ends one or both directions of a socket. It runs on a worker thread.
func (s *SQE) Shutdown(fd, how int) *SQE {
	s.len = uint32(how)
	return s.prepare(OpShutdown, fd, 0)
}
