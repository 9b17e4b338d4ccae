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
	kind kind // accessRule, internalRule or protectedPrefix.

	// A path is looked up in each of these. There is one, unless the index is from beneath.
	trees []*index[place]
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

func (x *placeIndex) empty() bool {
	return !slices.ContainsFunc(x.trees, func(tree *index[place]) bool { return tree.holds(diskPlace) })
}

// restricts reports whether a place is protected or internal, or for an index of rules, refused to a client.
func (x *placeIndex) restricts(path []byte, client netip.Addr) bool {
	for _, tree := range x.trees {
		if x.restrictsIn(tree, path, client) {
			return true
		}
	}
	return false
}

func (x *placeIndex) restrictsIn(n *index[place], path []byte, client netip.Addr) bool {
	for ; n != nil; n, path = n.next(path, diskPlace) {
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
	return r.prefix.here&x.kind != 0 && (x.kind != accessRule || p.refuses(client)) && r.origin.names(p)
}

func (x *placeIndex) appliesBeneath(r reference, path []byte, client netip.Addr) bool {
	for n, rest := r.prefix.next(path, x.kind); n != nil; n, rest = n.next(rest, x.kind) {
		if x.applies(reference{n, r.origin}, client) {
			return true
		}
	}
	return false
}

// beneath returns the index for paths relative to a folder. Each mount keeps one,
// so that a request does not look the mount's own place up again.
func (x *placeIndex) beneath(folder []byte) placeIndex {
	relative := placeIndex{kind: x.kind}
	add := func(p place) { relative.trees = append(relative.trees, &index[place]{value: p, here: diskPlace}) }
	descend := func(r reference, path []byte) {
		for r.prefix != nil && len(path) > 0 {
			r.prefix, path = r.prefix.next(path, x.kind)
			if r.prefix != nil && r.prefix.here&x.kind != 0 {
				add(place{covering: []reference{r}})
			}
		}
		if r.prefix.holds(x.kind) {
			add(place{subtree: r})
		}
	}
	for _, n := range x.trees {
		path := folder
		for ; n != nil && len(path) > 0; n, path = n.next(path, diskPlace) {
			if len(n.value.covering) > 0 {
				add(place{covering: n.value.covering})
			}
			descend(n.value.subtree, path)
			_, inHost := cutSegment(path)
			descend(n.value.hostSubtree, inHost)
		}
		if n != nil {
			relative.trees = append(relative.trees, n)
		}
	}
	return relative
}

// insert records a mapping. A place has room for one subtree, so that a look-up follows at most one
// for each segment. A further subtree is split, and its children go to the places one level down.
func (x *placeIndex) insert(m mapping, from *origin) {
	r := reference{m.prefix, from}
	p := &x.trees[0].add(m.place, diskPlace).value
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
