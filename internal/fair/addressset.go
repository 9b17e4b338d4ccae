package fair

import (
	"math/bits"
	"net/netip"
)

// An AddressSet holds networks. A look-up probes a hash table at most once for each byte of the address,
// however many networks there are. It never changes, and the zero value is empty.
type AddressSet struct {
	// nextBytes maps the leading bytes of addresses to the values of the next byte that are in the set.
	nextBytes map[leadingBytes]byteSet

	// Bit n is set if that family has a key of n leading bytes.
	lengthsV4, lengthsV6 uint16
}

// leadingBytes is up to 15 bytes of an address in its 16-byte form, then zeros, and last their number.
type leadingBytes [16]byte

type byteSet [256 / 64]uint64

func leadingBytesOf(address [16]byte, length int) leadingBytes {
	clear(address[length:])
	address[15] = byte(length)
	return address
}

// NewAddressSet treats ::ffff:a.b.c.d as a.b.c.d. A network that is not valid covers nothing.
func NewAddressSet(networks []netip.Prefix) AddressSet {
	s := AddressSet{nextBytes: map[leadingBytes]byteSet{}}
	for _, network := range networks {
		if network.IsValid() {
			s.add(Unmap(network).Masked())
		}
	}
	return s
}

func (s *AddressSet) add(network netip.Prefix) {
	length := max(network.Bits()-1, 0) / 8
	values := 1 << (8*(length+1) - network.Bits())
	if network.Addr().Is4() {
		length += 12
		s.lengthsV4 |= 1 << length
	} else {
		s.lengthsV6 |= 1 << length
	}
	address := network.Addr().As16()
	key, first := leadingBytesOf(address, length), int(address[length])
	next := s.nextBytes[key]
	for value := first; value < first+values; value++ {
		next[value/64] |= 1 << (value % 64)
	}
	s.nextBytes[key] = next
}

// Contains reports whether one of the networks covers address.
func (s *AddressSet) Contains(address netip.Addr) bool {
	if s.Empty() || !address.IsValid() {
		return false
	}
	lengths, bytes := s.lengthsV6, address.As16()
	if address.Unmap().Is4() {
		lengths = s.lengthsV4
	}
	for ; lengths != 0; lengths &= lengths - 1 {
		length := bits.TrailingZeros16(lengths)
		if value := bytes[length]; s.nextBytes[leadingBytesOf(bytes, length)][value/64]&(1<<(value%64)) != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether the set covers no address.
func (s *AddressSet) Empty() bool { return s.lengthsV4|s.lengthsV6 == 0 }
