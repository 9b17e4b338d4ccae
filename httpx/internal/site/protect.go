package site

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/files"
)

func (s *Set) addProtected(config Config) error {
	s.authorize, s.signInPath = config.Authorize, config.SignInPath
	s.signInName, s.signInFolder = nameOf(s.signInPath), nameOf(path.Dir(s.signInPath))
	return s.protect(&s.shared, config.Protect)
}

// protect adds protected prefixes to the shared index, or to a site's own.
func (s *Set) protect(names *prefixIndex, prefixes []string) error {
	for _, prefix := range prefixes {
		if !strings.HasPrefix(prefix, "/") || s.authorize == nil {
			return errors.New("httpx: Protect needs prefixes that start with a slash, and Authorize")
		}
		for _, name := range withCopies(nameOf(prefix)) {
			addPrefix(names, name, protectedPrefix)
		}
	}
	return nil
}

// mapOnAllSites finds the places that the protected or the internal prefixes name on any site. They are so on all.
func (s *Set) mapOnAllSites(sites []*Site, wanted kind) placeIndex {
	mapper := newPlaceMapper(wanted)
	for _, site := range sites {
		for _, m := range site.mounts {
			mapper.addMount(&s.shared, m)
			mapper.addMount(&site.own, m)
		}
	}
	mapper.resolve = s.resolveInRoots
	mapper.followLinks()
	mapper.addPublishedPlaces()
	s.watchLinks(mapper)
	return mapper.index()
}

// watchLinks adds a mapper's paths to ProtectedPaths, so that the command notices when a link among them changes.
func (s *Set) watchLinks(mapper *placeMapper) {
	earlier, named := s.protectedPaths.Named, namedPaths(mapper.readable, mapper.kind)
	slices.Sort(mapper.links)
	s.protectedPaths.Links = append(s.protectedPaths.Links, mapper.links...)
	s.protectedPaths.Named = func(yield func(string) bool) {
		if earlier != nil {
			for path := range earlier {
				if !yield(path) {
					return
				}
			}
		}
		named(yield)
	}
}

// HasUsers reports whether there is a Config.Authorize.
func (s *Set) HasUsers() bool { return s.authorize != nil }

// HasProtected reports whether any name of the site may be protected.
func (s *Site) HasProtected() bool { return s.hasProtected }

// PagesDependOnUser reports whether a public page may show a user more than a stranger: other rows, or controls that write.
func (s *Site) PagesDependOnUser() bool { return s.hasProtected || len(s.uploads) > 0 && s.HasUsers() }

// reachesProtected reports whether the site has a protected prefix, or may serve a place that another site protects.
func (s *Site) reachesProtected() bool {
	return s.shared.holds(protectedPrefix) || s.own.holds(protectedPrefix) ||
		s.linksLeave() && !s.restrictions.protected.empty() ||
		slices.ContainsFunc(s.mounts, func(m *Mount) bool {
			return !m.restrictions.protected.empty() || m.inVolume && !s.restrictions.protected.empty()
		})
}

// linksLeave reports whether a symbolic link may lead out of its mount.
func (s *Site) linksLeave() bool { return s.targets != nil || s.Symlinks == files.SymlinksFollow }

// ProtectedPaths returns where New found the protected and internal prefixes on disk.
func (s *Set) ProtectedPaths() authz.ProtectedPaths { return s.protectedPaths }

// protects reports whether a name is only for those whom Authorize admits.
func (s *Site) protects(name []byte) bool {
	if !s.shared.covers(name, protectedPrefix) && !s.own.covers(name, protectedPrefix) {
		return false
	}
	if s.RouteFor(name, false) != nil {
		return !s.isSignIn(name)
	}
	return !isChallenge(name)
}

// isProtectedPrefix reports whether a name is itself in Config.Protect, or in the site's.
func (s *Site) isProtectedPrefix(name []byte) bool {
	isIn := func(names *prefixIndex) bool {
		n := names.find(name, protectedPrefix)
		return n != nil && n.here&protectedPrefix != 0
	}
	return isIn(&s.shared) || isIn(&s.own)
}

// isSignIn reports whether a route's name is the sign-in page, or beside it in a folder other than the top.
func (s *Set) isSignIn(name []byte) bool {
	_, beside := CutFolder(name, s.signInFolder)
	return s.signInPath != "" && (s.signInFolder != "" && beside || string(name) == s.signInName)
}

// isChallenge reports whether a name is that of a file by which a certificate is renewed.
// The certificate authority that reads it has no account.
func isChallenge(name []byte) bool {
	token, ok := bytes.CutPrefix(name, []byte(".well-known/acme-challenge/"))
	return ok && !bytes.Contains(token, []byte("/"))
}
