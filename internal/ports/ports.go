// Package ports binds TCP ports without listening on them.
package ports

import (
	"net"
	"net/netip"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Reserve returns a free port of an address, and a socket that holds it until it is closed. Meanwhile the kernel
// picks that port for no other socket.
func Reserve(address netip.Addr) (netip.AddrPort, *os.File, error) {
	return Bind(netip.AddrPortFrom(address, 0))
}

// Bind returns a socket that is bound to an address, and the address with the port that the kernel gave it.
// The socket never listens, so a server that sets SO_REUSEADDR can still use the port.
func Bind(to netip.AddrPort) (netip.AddrPort, *os.File, error) {
	family, name := socketAddress(to)
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return netip.AddrPort{}, nil, os.NewSyscallError("socket", err)
	}
	port, err := bind(fd, name)
	if err != nil {
		unix.Close(fd)
		return netip.AddrPort{}, nil, os.NewSyscallError("bind", err)
	}
	return netip.AddrPortFrom(to.Addr(), uint16(port)), os.NewFile(uintptr(fd), "bound port"), nil
}

func socketAddress(of netip.AddrPort) (family int, name unix.Sockaddr) {
	address, port := of.Addr().Unmap(), int(of.Port())
	if address.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: address.As4(), Port: port}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: address.As16(), Port: port, ZoneId: zoneIndex(address.Zone())}
}

func zoneIndex(zone string) uint32 {
	if device, err := net.InterfaceByName(zone); err == nil {
		return uint32(device.Index)
	}
	index, _ := strconv.ParseUint(zone, 10, 32) // Without a valid zone, the bind says what is wrong.
	return uint32(index)
}

func bind(fd int, name unix.Sockaddr) (port int, err error) {
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := unix.Bind(fd, name); err != nil {
		return 0, err
	}
	bound, err := unix.Getsockname(fd)
	switch bound := bound.(type) {
	case *unix.SockaddrInet4:
		port = bound.Port
	case *unix.SockaddrInet6:
		port = bound.Port
	}
	return port, err
}
