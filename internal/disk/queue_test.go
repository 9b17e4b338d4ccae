package disk

import (
	"net/netip"
	"testing"
)

type ignoredWake struct{}

func (ignoredWake) Wake() {}

func TestEachReaderWithoutAnAddressHasItsOwnTurn(t *testing.T) {
	s, err := New(Config{Pool: 16 * MaxRead, Depth: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	// The first starts at once. Three without an address follow, and then three from one address.
	address := netip.MustParseAddr("192.0.2.1")
	clients := []netip.Addr{netip.MustParseAddr("192.0.2.9"), {}, {}, {}, address, address, address}
	requests := make([]Request, len(clients))
	for i, client := range clients {
		reader := &Reader{Client: client, File: FileID{Inode: uint64(i)}, FileSize: 1 << 30, End: 1 << 30, Waker: ignoredWake{}}
		s.Join(reader, 0)
		requests[i].Reader, requests[i].Length = reader, MaxRead
		s.Ask(&requests[i], 0)
	}
	for i := range requests {
		if s.Buffer(&requests[i]) == nil {
			t.Fatalf("request %d has not started in its turn", i)
		}
		s.Release(&requests[i], 0)
	}
}
