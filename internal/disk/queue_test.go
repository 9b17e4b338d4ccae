package disk

import (
	"net/netip"
	"slices"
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

func TestTwoHundredAddressesInOneNetworkGetTheReadsOfOneElsewhere(t *testing.T) {
	s, err := New(Config{Pool: 16 * MaxRead, Depth: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	requests := make([]Request, 201)
	for i := range requests {
		network := byte(i / 200)
		reader := &Reader{
			Client: netip.AddrFrom4([4]byte{10, 0, network, byte(i)}), Network: netip.AddrFrom4([4]byte{10, 0, network, 0}),
			File: FileID{Inode: uint64(i)}, FileSize: 1 << 30, End: 1 << 30, Waker: ignoredWake{},
		}
		s.Join(reader, 0)
		requests[i].Reader, requests[i].Length = reader, MaxRead
		s.Ask(&requests[i], 0)
	}
	reads := make([]int, len(requests))
	for range 800 {
		i := 0
		for s.Buffer(&requests[i]) == nil {
			i++
		}
		reads[i]++
		s.Release(&requests[i], 0)
		s.Ask(&requests[i], 0)
	}
	if crowd := reads[:200]; reads[200] < 399 || reads[200] > 400 || slices.Min(crowd) < 2 || slices.Max(crowd) > 3 {
		t.Errorf("the one address had %d of 800 reads, and the others %v", reads[200], crowd)
	}
}
