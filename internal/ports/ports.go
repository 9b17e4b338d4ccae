// Package ports finds a free TCP port for a program that must be told its port.
package ports

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// Reserve returns a free port of an address, and a socket that holds it until it is closed. Meanwhile the kernel
// picks that port for no other socket. The socket never listens, so a server that sets SO_REUSEADDR can still use the port.
func Reserve(address netip.Addr) (netip.AddrPort, *os.File, error) {
	family, name := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: address.As16()})
	if address.Is4() {
		family, name = unix.AF_INET, &unix.SockaddrInet4{Addr: address.As4()}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return netip.AddrPort{}, nil, os.NewSyscallError("socket", err)
	}
	port, err := bind(fd, name)
	if err != nil {
		unix.Close(fd)
		return netip.AddrPort{}, nil, os.NewSyscallError("bind", err)
	}
	return netip.AddrPortFrom(address, uint16(port)), os.NewFile(uintptr(fd), "reserved port"), nil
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
