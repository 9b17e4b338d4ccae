package site

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/internal/authz"
)

// patternSyntax matches the characters that need a backslash to stand for themselves in a pattern.
var patternSyntax = regexp.MustCompile(`[*?[\]{}\\%]`)

// newOwnerSelector is newSelector for a prefix with {user}.
func (s *Set) newOwnerSelector(config Rule) (selector, error) {
	expanded, inHome, err := expandOwner(config)
	if err != nil {
		return selector{}, err
	}
	sel, err := s.newSelector(expanded)
	sel.hasOwner, sel.inHome, sel.depth = true, inHome, 1+strings.Count(nameOf(config.Prefix), "/")
	return sel, err
}

// expandOwner turns a prefix with {user} into a pattern that has a star in its place.
func expandOwner(config Rule) (expanded Rule, inHome string, err error) {
	folder, inHome, _ := strings.Cut("/"+nameOf(config.Prefix)+"/", "/"+authz.Owner+"/")
	switch {
	case !strings.HasPrefix(config.Prefix, "/") || hasOwner(folder) || hasOwner(inHome):
		return config, "", badKey("prefix", errors.New(`write {user} once, in lower case, and as a whole segment, as in "/home/{user}"`))
	case config.Redirect != "" || config.Internal:
		return config, "", badKey("prefix", errors.New("a prefix with {user} takes no redirect, and cannot be internal"))
	case strings.HasPrefix(config.Match, "/"):
		return config, "", badKey("match", errors.New("beside a prefix with {user} it is relative to that; leave out its first slash"))
	}
	match := config.Match
	if match != "" && !strings.Contains(strings.TrimRight(match, "/"), "/") {
		match = "**/" + match
	}
	quote := func(text string) string { return patternSyntax.ReplaceAllString(text, `\$0`) }
	config.Prefix, config.Match = "/", quote(folder)+"/*/"+quote(inHome)+match
	return config, nameOf(inHome), nil
}

func hasOwner(prefix string) bool { return strings.Contains(strings.ToLower(prefix), authz.Owner) }

// ownerOf returns the segment of a name that is in the place of {user}, or nil if there is none.
func (sel *selector) ownerOf(name []byte) []byte {
	relative, beneath := CutFolder(name, sel.folder)
	if !sel.hasOwner || !beneath {
		return nil
	}
	owner, _ := cutSegment(relative)
	return owner
}

// followHomes is followChildren for prefixes with {user}, which name every entry of a folder.
func (p *placeMapper) followHomes(place string, n *prefixIndex, from *origin) {
	if p.kind&rightsRule == 0 || len(n.value.inEachHome) == 0 {
		return
	}
	// A link to another home, or to a folder that holds them all, would lock the real owners out.
	overlaps := func(target string) bool {
		_, within := CutFolder([]byte(target), place)
		_, around := CutFolder([]byte(place), target)
		return within || around
	}
	entries, _ := os.ReadDir("/" + place) // If it cannot be listed, links in it stay unknown.
	for _, entry := range entries {
		home, name := joinName(place, entry.Name()), joinName(string(n.value.name), entry.Name())
		if entry.Type()&os.ModeSymlink != 0 && slices.ContainsFunc(p.targetsOf(home), overlaps) {
			continue
		}
		var names prefixIndex
		for _, inHome := range n.value.inEachHome {
			addPrefix(&names, joinName(name, inHome), rightsRule)
		}
		p.followEntry(home, names.find([]byte(name), rightsRule), from)
	}
}

// hasHome is the check that [authz.HasHome] makes. What cannot be looked up counts as present.
func (s *Set) hasHome(user string) bool {
	for _, site := range s.sites {
		for _, rules := range []*prefixIndex{&s.shared, &site.own} {
			for n := range rules.eachNode {
				if len(n.value.inEachHome) > 0 && site.HasMounts() && site.mayExist(joinName(string(n.value.name), user)) {
					return true
				}
			}
		}
	}
	return false
}

func (s *Site) mayExist(name string) bool {
	m, rest := s.MountFor([]byte(name))
	if m.Unavailable() || s.LeadsToMount([]byte(name)) {
		return true
	}
	folders := []string{m.place}
	if m.ByHost {
		folders = hostFolders(m.place)
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		_, err := os.Lstat("/" + joinName(folder, string(rest)))
		return !IsMissing(err)
	})
}
