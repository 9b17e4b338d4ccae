package ring

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// UringCmd passes a command to the file's driver, as ioctl does (Linux 5.19).
// Its arguments go in [SQE.Command], [SQE128.Command] or the fields of [SQE.Raw].
func (s *SQE) UringCmd(fd int, command uint32) *SQE {
	s.off = uint64(command)
	return s.prepare(OpUringCmd, fd, 0)
}

// Command returns the place for the driver's own arguments.
func (s *SQE) Command() *[16]byte {
	return (*[16]byte)(unsafe.Add(unsafe.Pointer(s), unsafe.Offsetof(s.addr3)))
}

// Commands of sockets (Linux 6.7).
const (
	SocketInq        = 0 // For UringCmd. The result is the number of bytes that can be read.
	SocketOutq       = 1 // For UringCmd. The result is the number of bytes not yet acknowledged.
	SocketGetsockopt = 2 // For CmdSock, at the level SOL_SOCKET. The result is the value's length.
	SocketSetsockopt = 3 // For CmdSock.

	socketGetsockname = 5
)

// CmdSock gets or sets an option of a socket.
func (s *SQE) CmdSock(fd int, command uint32, level, option int, value []byte) *SQE {
	s.addr = uint64(uint32(level)) | uint64(option)<<32
	s.addr3, s.spliceIn = address(unsafe.SliceData(value)), int32(length(len(value)))
	return s.UringCmd(fd, command)
}

// CmdGetsockname gets the address of a socket, or of its peer. *addrLen must be
// the size of *addr (Linux 6.19).
func (s *SQE) CmdGetsockname(fd int, addr *unix.RawSockaddrAny, addrLen *uint32, peer bool) *SQE {
	s.addr, s.addr3 = address(addr), address(addrLen)
	if peer {
		s.spliceIn = 1
	}
	return s.UringCmd(fd, socketGetsockname)
}
