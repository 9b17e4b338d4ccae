package site

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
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
		target, err := filepath.EvalSymlinks("/" + place)
		if err != nil {
			return // It leads nowhere.
		}
		m := mapping{nameOf(target), n, wholeSubtree}
		p.addAlias(m, from)
		p.markReadable(m)
		if isAnnexed(target) {
			for _, link := range linkChain("/" + place) {
				p.addAlias(mapping{link, n, prefixOnly}, from)
			}
		}
		p.links = append(p.links, "/"+place+" -> "+target)
	}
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
