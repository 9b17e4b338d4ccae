package site

import (
	"bytes"
	"net/http"
	"net/netip"
	"path"

	"github.com/ringserve/ringserve/httpx/internal/plan"
)

// A prefixIndex is an index of names. A Set has one for the rules, protected prefixes
// and routes that all sites share, and each Site has one for its own rules, protected prefixes and mounts.
type prefixIndex = index[prefix]

// A prefix is what the configuration says about one name and all beneath it.
type prefix struct {
	name []byte

	admits []func(netip.Addr) bool
	rules  []ruleSet

	inEachHome []string // For each rights rule with {user} in the next segment, the rest of its prefix.

	exactRoute, subtreeRoute http.Handler
	mount                    *Mount
}

func addPrefix(prefixes *prefixIndex, name string, entry kind) *prefix {
	p := &prefixes.add(name, entry).value
	// The folders on the way are named too, since one of them may be a link.
	whole := []byte(name)
	for n, rest := prefixes, whole; n != nil; n, rest = n.next(rest, entry) {
		n.value.name = bytes.TrimSuffix(whole[:len(whole)-len(rest)], []byte("/"))
	}
	return p
}

// withCopies returns a prefix and, if it has an extension, the names of its precompressed copies, which have
// the same content. A prefix without one is taken for a folder, so that it costs the index only one entry.
func withCopies(name string) []string {
	names := []string{name}
	if path.Ext(name) == "" {
		return names
	}
	for encoding := plan.Brotli; encoding <= plan.Gzip; encoding++ {
		names = append(names, name+encoding.Suffix())
	}
	return names
}
