package site

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/ringserve/ringserve/internal/files"
)

// A zone is a place on disk that not everybody may have. Rules and Protect name URLs, but
// links, mounts and sites can give one place several: so each also becomes a zone.
type zone struct {
	path    string // Real and absolute, without its first slash.
	perHost string // If it is set, the zone is this name in each folder in path.

	admits              func(netip.Addr) bool
	protected, withheld bool
}

func (z *zone) covers(path []byte) bool {
	rest, inside := CutFolder(path, z.path)
	if inside && z.perHost != "" {
		_, rest, _ = bytes.Cut(rest, []byte("/"))
		_, inside = CutFolder(rest, z.perHost)
	}
	return inside
}

// realPath follows links as far as the path exists.
func realPath(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return nameOf(actual)
	} else if parent := filepath.Dir(path); parent != path {
		return nameOf(realPath(parent) + "/" + filepath.Base(path))
	}
	return nameOf(path)
}

// addZones comes after all sites. What is protected on one is so on all.
func (s *Set) addZones(sites []*Site, withhold []string) {
	var common []zone
	for _, path := range withhold {
		common = append(common, zone{path: realPath(path), withheld: true})
	}
	s.allowAnnexLinks(common)
	for _, site := range sites {
		for _, prefix := range s.protected {
			places := site.placesOf(prefix, zone{protected: true})
			common = append(append(common, places...), linkTargets(places)...)
		}
	}
	common = withPublishedZones(common)
	for _, site := range sites {
		site.zones = slices.Clip(common)
		for _, r := range site.rules {
			if r.admits != nil && r.prefix != "" {
				site.zones = append(site.zones, site.placesOf(r.prefix, zone{admits: r.admits})...)
			}
		}
		if s.symlinks != files.SymlinksFollow { // Only those that touch its own trees can matter.
			site.zones = slices.DeleteFunc(slices.Clone(site.zones), func(z zone) bool { return !slices.ContainsFunc(site.mounts, z.touches) })
		}
	}
}

func (z zone) touches(m *Mount) bool {
	_, beneath := CutFolder([]byte(z.path), m.path)
	_, above := CutFolder([]byte(m.path), z.path)
	return beneath || above
}

// placesOf returns a zone like the given one for each place that a prefix covers.
func (s *Site) placesOf(prefix string, like zone) (zones []zone) {
	for _, m := range s.mounts {
		z := like
		_, whole := CutFolder(AppendChild([]byte(m.prefix), m.Only), prefix)
		switch owner, rest := s.MountFor([]byte(prefix)); {
		case whole:
			z.path = string(AppendChild([]byte(m.path), m.OnDisk))
		case owner != m || m.Only != "":
			continue
		case m.ByHost:
			z.path, z.perHost = m.path, string(rest)
		default:
			z.path = string(AppendChild([]byte(m.path), rest))
		}
		zones = append(zones, z)
	}
	return zones
}

// linkTargets returns where zones really are, if a link leads to them now.
func linkTargets(zones []zone) (targets []zone) {
	for _, z := range zones {
		paths := []string{z.path}
		if z.perHost != "" {
			paths = nil
			hosts, _ := os.ReadDir("/" + z.path) // If it cannot be listed, the zone itself must do.
			for _, host := range hosts {
				paths = append(paths, nameOf(z.path+"/"+host.Name()+"/"+z.perHost))
			}
		}
		for _, path := range paths {
			for _, actual := range realPlaces("/" + path) {
				if actual != path {
					targets = append(targets, zone{path: actual, protected: z.protected})
				}
			}
		}
	}
	return targets
}
