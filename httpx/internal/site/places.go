package site

import (
	"net/netip"
	"slices"
)

// A placeIndex tells which places on disk are named by prefixes of one kind.
//
// It does not hold a place for each prefix in each mount, since that would be their product.
// At a mount's place it refers to the node of the mount's prefix in an index of names, and a
// look-up goes on there with the rest of its path.
type placeIndex struct {
	kind   kind // accessRule or protectedPrefix.
	places index[place]
}

// A place holds the references to an index of names from one place on disk.
type place struct {
	// These prefixes cover the place and all beneath it.
	covering []reference

	// What is beneath this prefix applies beneath the place.
	subtree reference

	// What is beneath this prefix applies beneath each folder in the place.
	hostSubtree reference
}

// A reference is a node in an index of names, and how that comes to apply to a place.
type reference struct {
	prefix *prefixIndex
	origin *origin
}

// An origin is the mounts through which prefixes name a place.
type origin struct {
	always bool // No other mount can hide the place from the prefixes.
	mounts []*Mount
	linked []*origin // The origins of the places that have a symbolic link to this one.
}

// names reports whether a prefix does name its place. It does not if a longer mount takes it elsewhere.
func (o *origin) names(p *prefix) bool {
	if o.always {
		return true
	}
	for _, m := range o.mounts {
		if owner, _ := m.site.MountFor(p.name); owner == m {
			return true
		}
	}
	return slices.ContainsFunc(o.linked, func(from *origin) bool { return from.names(p) })
}

// restricts reports whether a place is protected, or for an index of rules, refused to a client.
// A nil index restricts nothing.
func (x *placeIndex) restricts(path []byte, client netip.Addr) bool {
	if x == nil {
		return false
	}
	for n := &x.places; n != nil; n, path = n.next(path, diskPlace) {
		if n.here == 0 {
			continue
		}
		for _, r := range n.value.covering {
			if x.applies(r, client) {
				return true
			}
		}
		if x.appliesBeneath(n.value.subtree, path, client) {
			return true
		}
		if hosts := n.value.hostSubtree; hosts.prefix != nil {
			_, inHost := cutSegment(path)
			if x.appliesBeneath(hosts, inHost, client) {
				return true
			}
		}
	}
	return false
}

func (x *placeIndex) applies(r reference, client netip.Addr) bool {
	p := &r.prefix.value
	return r.prefix.here&x.kind != 0 && (x.kind == protectedPrefix || p.refuses(client)) && r.origin.names(p)
}

func (x *placeIndex) appliesBeneath(r reference, path []byte, client netip.Addr) bool {
	for n, rest := r.prefix.next(path, x.kind); n != nil; n, rest = n.next(rest, x.kind) {
		if x.applies(reference{n, r.origin}, client) {
			return true
		}
	}
	return false
}

// insert records a mapping. A place has room for one subtree, so that a look-up follows at most one
// for each segment. A further subtree is split, and its children go to the places one level down.
func (x *placeIndex) insert(m mapping, from *origin) {
	r := reference{m.prefix, from}
	p := &x.places.add(m.place, diskPlace).value
	// A rule for the whole site has been applied to the name already.
	if m.prefix.here&x.kind != 0 && (x.kind != accessRule || len(m.prefix.value.name) > 0) {
		p.covering = append(p.covering, r)
	}
	switch {
	case m.extent == prefixOnly || m.prefix.beneath&x.kind == 0:
	case m.extent == subtreeInEachHost:
		p.hostSubtree = r // Only the root of the fallback site is by host, and that has no rules of its own.
	case p.subtree.prefix == nil:
		p.subtree = r
	default:
		for name, child := range m.prefix.eachChild {
			if child.holds(x.kind) {
				x.insert(mapping{joinName(m.place, name), child, wholeSubtree}, from)
			}
		}
	}
}
