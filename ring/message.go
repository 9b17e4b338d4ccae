package ring

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Sockaddr returns an IP address as the kernel takes it, and its length. A zone
// must be the interface's number. For any other zone, or an invalid address, the
// length is zero, which the kernel refuses with EINVAL.
func Sockaddr(a netip.AddrPort) (raw unix.RawSockaddrAny, size uint32) {
	ip, port := a.Addr(), a.Port()>>8|a.Port()<<8
	if ip.Is4() {
		*(*unix.RawSockaddrInet4)(unsafe.Pointer(&raw)) = unix.RawSockaddrInet4{Family: unix.AF_INET, Port: port, Addr: ip.As4()}
		return raw, unix.SizeofSockaddrInet4
	}
	zone, err := strconv.ParseUint("0"+ip.Zone(), 10, 32)
	if err != nil || !ip.IsValid() {
		return raw, 0
	}
	*(*unix.RawSockaddrInet6)(unsafe.Pointer(&raw)) = unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: port, Addr: ip.As16(), Scope_id: uint32(zone)}
	return raw, unix.SizeofSockaddrInet6
}

// RecvmsgOut is a message of [SQE.RecvmsgMultishot]. Its slices are parts of the buffer.
type RecvmsgOut struct {
	Name, Control, Payload []byte
	Flags                  int // As msg_flags, in which MSG_TRUNC and MSG_CTRUNC say that a part was cut short.
}

// recvmsgHeaderSize is that of struct io_uring_recvmsg_out: three lengths and the flags.
const recvmsgHeaderSize = 16

// ParseRecvmsg takes apart the filled part of a buffer, given the request's msg.
// It reports false if buf is too short to be a message.
func ParseRecvmsg(buf []byte, msg *unix.Msghdr) (RecvmsgOut, bool) {
	control := recvmsgHeaderSize + uint64(msg.Namelen)
	if size := uint64(len(buf)); size < control || size-control < msg.Controllen {
		return RecvmsgOut{}, false
	}
	payload := control + msg.Controllen
	field := func(i int) int { return int(binary.NativeEndian.Uint32(buf[4*i:])) }
	cut := func(room []byte, n int) []byte { return room[:min(n, len(room))] }
	return RecvmsgOut{
		Name:    cut(buf[recvmsgHeaderSize:control], field(0)),
		Control: cut(buf[control:payload], field(1)),
		Payload: cut(buf[payload:], field(2)),
		Flags:   field(3),
	}, true
}
