package fair

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
)

func TestAnAddressSetAgreesWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	near := func(base string) netip.Addr { // It flips one bit, or none.
		bytes := netip.MustParseAddr(base).AsSlice()
		bytes[random.IntN(len(bytes))] ^= 1 << random.IntN(9)
		address, _ := netip.AddrFromSlice(bytes)
		return address
	}
	bases := []string{"192.0.2.77", "0.0.0.0", "255.255.255.255", "::", "2001:db8::ff01", "::ffff:192.0.2.77"}
	for range 2000 {
		var list Networks
		for range random.IntN(4) {
			address := near(bases[random.IntN(len(bases))])
			list = append(list, netip.PrefixFrom(address, random.IntN(address.BitLen()+2))) // The last length is not valid.
		}
		set := NewAddressSet(list)
		for i := range 60 {
			if address := near(bases[i%len(bases)]); set.Contains(address) != list.Contains(address) {
				t.Fatalf("the set of %v is wrong about %v", list, address)
			}
		}
		if set.Contains(netip.Addr{}) {
			t.Fatalf("the set of %v contains a Unix socket", list)
		}
	}
}

// The time must not depend on the number of networks.
func BenchmarkAddressSet(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		var networks []netip.Prefix
		for i := range size {
			networks = append(networks, netip.PrefixFrom(address(i*163), 22+i%11))
		}
		set := NewAddressSet(networks)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				set.Contains(netip.AddrFrom4([4]byte{11, byte(i), byte(i >> 8), 1}))
			}
		})
	}
}
