package site

import "slices"

// A mapping says that a node in an index of names stands for a place on disk.
type mapping struct {
	place  string
	prefix *prefixIndex
	extent extent
}

// An extent says how the longer prefixes beneath a mapping's node apply to its place.
type extent uint8

const (
	prefixOnly        extent = iota // They do not.
	wholeSubtree                    // They name what is beneath the place.
	subtreeInEachHost               // They name what is beneath each folder in the place.
)

// A placeMapper maps prefixes of one kind to places on disk. Nothing else in the server does.
type placeMapper struct {
	kind     kind
	origins  map[mapping]*origin // Sites that serve one folder under one prefix share a mapping.
	mappings []mapping           // The keys of origins, less those that skips leaves out.

	// An unavailable mount is not read, since its file system may be one that hangs.
	readable   []mapping
	isReadable map[mapping]bool

	links []string // What followLinks has found, each as "LINK -> TARGET".

	// These are for followLinks, and may be nil.
	resolve func(link string) (places []string) // It adds to where the kernel says that a link leads.
	skips   func(place []byte) bool             // Such a place is searched for further links, but not mapped.
}

func newPlaceMapper(wanted kind) *placeMapper {
	return &placeMapper{kind: wanted, origins: map[mapping]*origin{}, isReadable: map[mapping]bool{}}
}

// add returns the origin of a mapping, for the caller to extend.
func (p *placeMapper) add(m mapping) *origin {
	if p.origins[m] == nil {
		p.origins[m] = &origin{}
		p.mappings = append(p.mappings, m)
	}
	return p.origins[m]
}

// addAlias adds a mapping for a place that another mapping leads to.
func (p *placeMapper) addAlias(m mapping, from *origin) {
	to := p.add(m)
	to.linked = append(to.linked, from)
}

// markReadable lets followLinks look for links beneath a mapping's place.
func (p *placeMapper) markReadable(m mapping) {
	if m.extent != prefixOnly && !p.isReadable[m] {
		p.isReadable[m] = true
		p.readable = append(p.readable, m)
	}
}

// addMount maps the prefixes that cover a mount or lie within it. A mount without a site is a
// folder of programs, which no other mount can hide.
func (p *placeMapper) addMount(prefixes *prefixIndex, m *Mount) {
	if p.kind == accessRule && prefixes.beneath&accessRule == 0 {
		return // A rule for the whole site covers every name, so it needs no place.
	}
	place := joinName(m.place, string(m.OnDisk))
	n, rest := prefixes, []byte(joinName(m.prefix, m.Only))
	for ; n != nil && len(rest) > 0; n, rest = n.next(rest, p.kind) {
		if n.here&p.kind != 0 {
			p.add(mapping{place, n, prefixOnly}).always = true
		}
	}
	if !n.holds(p.kind) {
		return
	}
	own := mapping{place, n, wholeSubtree}
	switch {
	case m.Only != "":
		own.extent = prefixOnly
	case m.ByHost:
		own.extent = subtreeInEachHost
	}
	from := p.add(own)
	if m.site == nil || m.Only != "" {
		from.always = true
	} else {
		from.mounts = append(from.mounts, m)
	}
	if m.site == nil || !m.Unavailable() {
		p.markReadable(own)
	}
}

// index builds the index of all the mappings.
func (p *placeMapper) index() placeIndex {
	if len(p.mappings) == 0 {
		return placeIndex{}
	}
	// The largest subtree at each place comes first, since the others there are split.
	slices.SortStableFunc(p.mappings, func(a, b mapping) int { return b.prefix.size - a.prefix.size })
	x := placeIndex{kind: p.kind, trees: []*index[place]{{}}}
	for _, m := range p.mappings {
		x.insert(m, p.origins[m])
	}
	return x
}
