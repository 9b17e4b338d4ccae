package fair

import (
	"net/netip"
	"slices"
)

// A Policy says which addresses are served, and which count as one client. It never changes.
type Policy struct {
	PrefixV4, PrefixV6   int // Each must be a valid prefix length for its family.
	NetworkV4, NetworkV6 int // Both are zero if all clients are in one network.

	Allow, Deny, Exempt AddressSet
	HasAllowList        bool // Addresses outside Allow are refused, even if it is empty.
}

// NetworkOf returns all the addresses that count as one client with this one.
func (p *Policy) NetworkOf(address netip.Addr) netip.Prefix {
	bits := p.PrefixV6
	if address.Is4() {
		bits = p.PrefixV4
	}
	network, _ := address.Prefix(bits)
	return network
}

// ClientOf returns the address that stands for all of a client's. It is the client's key
// in the Table and in the disk scheduler.
func (p *Policy) ClientOf(address netip.Addr) netip.Addr { return p.NetworkOf(address).Addr() }

// widerNetworkOf returns the address that stands for all the clients with which this one divides a share
// of the rate, the slots and the disk. It is not valid for a Unix socket, or if all clients are in one network.
func (p *Policy) widerNetworkOf(address netip.Addr) netip.Addr {
	bits := p.NetworkV6
	if address.Is4() {
		bits = p.NetworkV4
	}
	if bits == 0 {
		return netip.Addr{}
	}
	network, _ := address.Prefix(bits)
	return network.Addr()
}

// HostOf returns the addresses that one machine can have: an IPv4 address, or an IPv6 network of 64 bits. It is the
// key of the limits that no Policy governs. The result is not valid for a Unix socket.
func HostOf(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

func (p *Policy) denies(address netip.Addr) bool {
	return address.IsValid() && (p.Deny.Contains(address) || p.HasAllowList && !p.Allow.Contains(address))
}

// Networks is a short list of address prefixes. A long one belongs in an AddressSet.
type Networks []netip.Prefix

// Contains reports whether one of the networks covers address. It treats ::ffff:a.b.c.d as a.b.c.d, in
// the address and in the networks.
func (n Networks) Contains(address netip.Addr) bool {
	address = address.Unmap()
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return Unmap(p).Contains(address) })
}

// Unmap converts a network within ::ffff:0:0/96 to IPv4, which is the form that clients' addresses
// have.
func Unmap(p netip.Prefix) netip.Prefix {
	if p.Addr().Is4In6() && p.Bits() >= 96 {
		return netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
	}
	return p
}
