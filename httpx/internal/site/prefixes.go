package site

import (
	"net/http"
	"net/netip"
)

// A prefixIndex is an index of names. A Set has one for the rules, protected prefixes
// and routes that all sites share, and each Site has one for its own rules, protected prefixes and mounts.
type prefixIndex = index[prefix]

// A prefix is what the configuration says about one name and all beneath it.
type prefix struct {
	name []byte

	admits []func(netip.Addr) bool
	fields []field

	exactRoute, subtreeRoute http.Handler
	mount                    *Mount
}

func addPrefix(prefixes *prefixIndex, name string, entry kind) *prefix {
	p := &prefixes.add(name, entry).value
	p.name = []byte(name)
	return p
}
