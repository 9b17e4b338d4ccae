package ports

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAReservedPortIsHeldAndAServerCanUseIt(t *testing.T) {
	address, holder, err := Reserve(netip.MustParseAddr("127.0.0.1"))
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	other, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(other)
	if err := unix.Bind(other, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}); !errors.Is(err, unix.EADDRINUSE) {
		t.Errorf("a bind without SO_REUSEADDR gives %v", err)
	}
	server, err := net.Listen("tcp", address.String())
	if err != nil {
		t.Fatal(err)
	}
	server.Close()
}
