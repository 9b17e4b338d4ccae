package aio

import (
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Peer is where the kernel writes the address of an accepted client.
type Peer struct {
	Raw unix.RawSockaddrAny
	Len uint32
}

// bytes views the address as the kernel's struct sockaddr_in or sockaddr_in6.
func (p *Peer) bytes() *[unix.SizeofSockaddrAny]byte {
	return (*[unix.SizeofSockaddrAny]byte)(unsafe.Pointer(&p.Raw))
}

// AddrPort returns the address, which is not valid for a Unix socket.
func (p *Peer) AddrPort() netip.AddrPort {
	raw := p.bytes()
	port := binary.BigEndian.Uint16(raw[2:])
	switch p.Raw.Addr.Family {
	case unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case unix.AF_INET6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port)
	}
	return netip.AddrPort{}
}

// Set stores an IPv4 address as the kernel would.
func (p *Peer) Set(address netip.AddrPort) {
	p.Raw.Addr.Family, p.Len = unix.AF_INET, unix.SizeofSockaddrInet4
	binary.BigEndian.PutUint16(p.bytes()[2:], address.Port())
	*(*[4]byte)(p.bytes()[4:]) = address.Addr().As4()
}
