package testenv

import (
	"net/netip"
	"testing"

	"github.com/ringserve/ringserve/internal/ports"
)

// FreePort reserves a port of an address until the test ends. Nothing listens on it, and a server may.
func FreePort(t testing.TB, address string) netip.AddrPort {
	t.Helper()
	reserved, holder, err := ports.Reserve(netip.MustParseAddr(address))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { holder.Close() })
	return reserved
}
