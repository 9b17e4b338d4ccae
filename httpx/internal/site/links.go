package site

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// maxProbes is the most names that are looked up in a folder without first trying to list it.
const maxProbes = 8

// followLinks also maps each prefix that is a symbolic link, or lies beneath one, to where the
// link leads now. It blocks.
func (p *placeMapper) followLinks() {
	for i := 0; i < len(p.readable); i++ { // The list grows as links are found.
		m := p.readable[i]
		if m.extent == wholeSubtree {
			p.followChildren(m.place, m.prefix, p.origins[m])
			continue
		}
		for _, host := range hostFolders(m.place) {
			p.followEntry(host, m.prefix, p.origins[m])
		}
	}
}

func (p *placeMapper) followChildren(place string, n *prefixIndex, from *origin) {
	p.followHomes(place, n, from)
	if n.beneath&p.kind == 0 {
		return
	}
	for _, name := range namesToProbe(place, n) {
		if child := n.child([]byte(name)); child.holds(p.kind) {
			p.followEntry(joinName(place, name), child, from)
		}
	}
}

func (p *placeMapper) followEntry(place string, n *prefixIndex, from *origin) {
	info, err := os.Lstat("/" + place)
	switch {
	case err != nil:
	case info.IsDir():
		p.followChildren(place, n, from)
	case info.Mode()&fs.ModeSymlink != 0:
		for _, target := range p.targetsOf(place) {
			p.addLink(place, mapping{target, n, wholeSubtree}, from)
		}
	}
}

// targetsOf returns the places that a link leads to. There is usually one, or none.
func (p *placeMapper) targetsOf(link string) (places []string) {
	if p.resolve != nil {
		places = p.resolve(link)
	}
	if target, err := filepath.EvalSymlinks("/" + link); err == nil {
		places = append(places, nameOf(target))
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// addLink adds the mapping of the place that a link leads to.
func (p *placeMapper) addLink(link string, m mapping, from *origin) {
	p.markReadable(m)
	if p.skips != nil && p.skips([]byte(m.place)) {
		if p.origins[m] == nil {
			p.origins[m] = &origin{}
		}
		p.origins[m].linked = append(p.origins[m].linked, from)
		return
	}
	p.addAlias(m, from)
	if isAnnexed(m.place) {
		for _, hop := range linkChain("/" + link) {
			p.addAlias(mapping{hop, m.prefix, prefixOnly}, from)
		}
	}
	p.links = append(p.links, "/"+link+" -> /"+m.place)
}

// namesToProbe returns the names of n's children, or those in the folder if it has fewer.
// Many prefixes over many small folders then cost their sum, and not their product.
func namesToProbe(place string, n *prefixIndex) (names []string) {
	if count := len(n.children); count > maxProbes {
		listed, err := readNames(place, count)
		if err == nil && len(listed) < count || errors.Is(err, io.EOF) || IsMissing(err) {
			return listed
		}
	}
	for name := range n.eachChild {
		names = append(names, name)
	}
	return names
}

func readNames(place string, limit int) ([]string, error) {
	dir, err := os.OpenFile("/"+place, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(limit)
}

// hostFolders returns the places in a root of virtual hosts. If that cannot be listed, links in them stay unknown.
func hostFolders(root string) []string {
	places, _ := readNames(root, -1)
	for i, name := range places {
		places[i] = joinName(root, name)
	}
	return places
}

// namedPaths yields the absolute path that each prefix names in each mapping, whether or not it exists.
// There may be very many, so the caller should stop early. It blocks.
func namedPaths(mappings []mapping, wanted kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, m := range mappings {
			places := []string{m.place}
			if m.extent == subtreeInEachHost {
				places = hostFolders(m.place)
			}
			for _, place := range places {
				if !yieldPathsBeneath(place, m.prefix, wanted, yield) {
					return
				}
			}
		}
	}
}

func yieldPathsBeneath(place string, n *prefixIndex, wanted kind, yield func(string) bool) (more bool) {
	if n.beneath&wanted == 0 {
		return true
	}
	for name, child := range n.eachChild {
		path := joinName(place, name)
		if child.here&wanted != 0 && !yield("/"+path) || !yieldPathsBeneath(path, child, wanted, yield) {
			return false
		}
	}
	return true
}
