package site

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/internal/files"
)

// linkTargets are the folders in a site's SymlinksInto.
type linkTargets struct {
	folders *files.LinkTargets
	places  []string
}

// openTargets returns nil if there are no paths. Sites that name the same folders share the result.
func (o *mountOpener) openTargets(paths []string) (*linkTargets, error) {
	key := strings.Join(paths, "\x00")
	if known := o.targets[key]; known != nil || len(paths) == 0 {
		return known, nil
	}
	targets := &linkTargets{folders: files.NewLinkTargets(o.chroot)}
	for _, path := range paths {
		m, err := o.open(path, files.SymlinksBeneath, targets)
		if err == nil && m.Only != "" {
			err = syscall.ENOTDIR
		}
		if err != nil {
			return nil, fmt.Errorf("links cannot lead into %q: %w", path, err)
		}
		aliases := o.aliases[path]
		if full, err := filepath.Abs(path); err == nil && o.chroot == "" {
			aliases = append(slices.Clip(aliases), full)
		}
		if m.Unavailable() {
			targets.folders.AddMissing(m.place, aliases)
		} else {
			targets.folders.Add(m.Root, aliases)
		}
		targets.places = append(targets.places, m.place)
	}
	o.targets[key] = targets
	return targets, nil
}

// followInto lets the links beneath a root that has just been opened lead into the targets.
func (s *Set) followInto(m Mount, targets *linkTargets) {
	m.Root.FollowInto(targets.folders)
	if s.linkRoots == nil {
		s.linkRoots = map[string][]*files.Root{}
	}
	s.linkRoots[m.place] = append(s.linkRoots[m.place], m.Root)
}

// cut returns a place relative to the innermost target that holds it. The targets may be nil.
func (t *linkTargets) cut(place []byte) (relative []byte, inside bool) {
	if t == nil {
		return nil, false
	}
	for _, folder := range t.places {
		if rest, ok := CutFolder(place, folder); ok && (!inside || len(rest) < len(relative)) {
			relative, inside = rest, true
		}
	}
	return relative, inside
}

// checkLinkTarget is checkLink for a link that has left its mount, or its host's folder.
func (v *View) checkLinkTarget(t *Target) error {
	t.placeBuffer = t.Mount.appendPlace(t.placeBuffer[:0], t.real)
	rest, inside := v.Site.targets.cut(t.placeBuffer)
	// The segments that are also the last of the name in the URL have been checked there.
	unchecked := trimCommonEnd(rest, t.Name)
	if !inside || !v.Site.Shows(unchecked) && !v.Site.Shows(publishedName(unchecked)) {
		return errUnservedTarget
	}
	if err := v.checkPatterns(t, rest); err != nil {
		return err
	}
	return v.checkPlace(t, t.real)
}

// checkPatterns keeps a link from getting round a pattern by giving another name to something in a target.
// That has no name in URLs, so its path in the target is tried beneath the link, and a file's name beside it.
func (v *View) checkPatterns(t *Target, inTarget []byte) error {
	t.nameBuffer = AppendChild(append(t.nameBuffer[:0], t.Name...), inTarget)
	if err := v.checkLimits(t.nameBuffer); err != nil || t.isDir {
		return err
	}
	folder := t.nameBuffer[:bytes.LastIndexByte(t.Name, '/')+1]
	t.nameBuffer = append(folder, inTarget[bytes.LastIndexByte(inTarget, '/')+1:]...)
	return v.checkLimits(t.nameBuffer)
}

// trimCommonEnd returns name without the last segments that it shares with other.
func trimCommonEnd(name, other []byte) []byte {
	for len(name) > 0 {
		i, j := bytes.LastIndexByte(name, '/'), bytes.LastIndexByte(other, '/')
		if !bytes.Equal(name[i+1:], other[j+1:]) {
			break
		}
		name, other = name[:max(i, 0)], other[:max(j, 0)]
	}
	return name
}

// resolveInRoots returns the places that a link leads to for requests. After a chroot, the kernel
// cannot follow an absolute link, but a root with targets can. It blocks.
func (s *Set) resolveInRoots(link string) (places []string) {
	for folder := link; folder != "" && s.linkRoots != nil; {
		folder = nameOf(filepath.Dir(folder))
		name, _ := CutFolder([]byte(link), folder)
		for _, root := range s.linkRoots[folder] {
			if realName, err := root.Resolve(string(name)); err == nil {
				places = append(places, string((&Mount{place: folder}).appendPlace(nil, []byte(realName))))
			}
		}
	}
	return places
}

// followRuleLinks extends the site's rules to where their prefixes lead in its targets. What is
// there has no name of its own that a rule could cover, unless a mount serves it.
func (s *Site) followRuleLinks(mapper *placeMapper) {
	var mounted pathSet
	for _, m := range s.mounts {
		mounted.add(joinName(m.place, string(m.OnDisk)), diskPlace)
	}
	mapper.resolve = s.resolveInRoots
	mapper.skips = func(place []byte) bool {
		_, inside := s.targets.cut(place)
		return !inside || mounted.covers(place, diskPlace)
	}
	mapper.followLinks()
	mapper.addPublishedPlaces()
	s.watchLinks(mapper)
}
