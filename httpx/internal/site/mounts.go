package site

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/internal/files"
)

// errUnavailable wraps EAGAIN, so that its status is 503.
var errUnavailable = fmt.Errorf("the folder that is served here is missing: %w", syscall.EAGAIN)

// A Mount is a root, and the name under which it appears. Its fields are for reading only.
type Mount struct {
	Root   *files.Root // Nil if the mount is unavailable.
	ByHost bool        // The root holds a folder for each host.

	// If one file is mounted, these are what it is called in URLs, and in the root.
	// They differ if the user named a link.
	Only   string
	OnDisk []byte

	site         *Site
	prefix       string
	place        string       // That of the root.
	inVolume     bool         // The place may be in a Kubernetes volume's data folder.
	aliased      bool         // Something in it has another name too, and so may meet other rules.
	restrictions restrictions // For paths beneath the root.
}

// Unavailable reports whether the mount is in Config.Unavailable. It then has no root, but it
// still hides what its prefix covers in the mount above, and its places are still protected.
func (m *Mount) Unavailable() bool { return m.Root == nil }

// A mountOpener opens each path once for each way of following links, however many mounts and sites serve it.
type mountOpener struct {
	set         *Set
	opened      map[mountKey]Mount
	unavailable map[string]Mount // By path.

	targets map[string]*linkTargets // By their paths, joined.
	chroot  string
	aliases map[string][]string
}

type mountKey struct {
	path     string
	symlinks files.Symlinks
	targets  *linkTargets
}

func newMountOpener(set *Set, config Config) *mountOpener {
	o := &mountOpener{
		set: set, opened: map[mountKey]Mount{}, unavailable: map[string]Mount{},
		targets: map[string]*linkTargets{}, chroot: config.Chroot, aliases: config.Aliases,
	}
	for _, path := range config.Unavailable {
		// Links are not followed, since the file system may be one that hangs.
		full, _ := filepath.Abs(path) // It fails only if the current folder is gone, and then nothing is beneath it.
		o.unavailable[path] = Mount{place: nameOf(cmp.Or(full, path))}
	}
	return o
}

// open returns a mount that has no site or prefix yet.
func (o *mountOpener) open(path string, symlinks files.Symlinks, targets *linkTargets) (Mount, error) {
	if m, unavailable := o.unavailable[path]; unavailable {
		return m, nil
	}
	key := mountKey{path, cmp.Or(symlinks, files.SymlinksBeneath), targets}
	m, known := o.opened[key]
	if known {
		return m, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return m, err
	}
	dir := path
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			return m, fmt.Errorf("%s: %w", path, files.ErrSpecialFile)
		}
		file, err := filepath.EvalSymlinks(path)
		if err != nil {
			return m, err
		}
		m.Only, m.OnDisk, dir = filepath.Base(path), []byte(filepath.Base(file)), filepath.Dir(file)
	}
	m.Root, err = files.OpenRoot(dir, symlinks)
	if err != nil {
		return m, err
	}
	m.place = realPlace(dir)
	if targets != nil {
		o.set.followInto(m, targets)
	}
	o.opened[key] = m
	o.set.roots = append(o.set.roots, m.Root)
	return m, nil
}

func (s *Site) addMounts(config SiteConfig, opener *mountOpener) (err error) {
	s.targets, err = opener.openTargets(s.SymlinksInto)
	if err != nil {
		return err
	}
	if err := s.addMount("", config.Root, opener); err != nil {
		return err
	}
	for _, prefix := range slices.Sorted(maps.Keys(config.Mounts)) {
		name := nameOf(prefix)
		if _, rest := s.MountFor([]byte(name)); len(rest) == 0 {
			return fmt.Errorf("mount %q: something else is served at /%s already", prefix, name)
		}
		if !s.Shows([]byte(name)) {
			return fmt.Errorf("mount %q: names that start with a dot are hidden", prefix)
		}
		if err := s.addMount(name, config.Mounts[prefix], opener); err != nil {
			return fmt.Errorf("mount %q: %w", prefix, err)
		}
	}
	return nil
}

func (s *Site) addMount(prefix, path string, opener *mountOpener) error {
	m, err := opener.open(path, s.Symlinks, s.targets)
	if err != nil {
		return err
	}
	m.site, m.prefix, m.inVolume = s, prefix, strings.Contains(m.place, "/..")
	addPrefix(&s.own, prefix, mountPoint).mount = &m
	s.mounts = append(s.mounts, &m)
	return nil
}

// HasMounts is false of the site for other hosts when there is no root.
func (s *Site) HasMounts() bool { return len(s.mounts) > 0 }

// MountFor returns the mount that holds name, and name relative to it. The mount is nil unless HasMounts.
func (s *Site) MountFor(name []byte) (m *Mount, relative []byte) {
	for n := &s.own; n != nil; n, name = n.next(name, mountPoint) {
		if n.value.mount != nil {
			m, relative = n.value.mount, name
		}
	}
	return m, relative
}

// LeadsToMount reports whether a mount is beneath a folder, which then exists even if it is not on disk.
func (s *Site) LeadsToMount(folder []byte) bool {
	n := s.own.find(folder, mountPoint)
	return n != nil && n.beneath&mountPoint != 0
}

// appendPlace appends the place of a path that is either beneath m's root or absolute.
func (m *Mount) appendPlace(dst, path []byte) []byte {
	if absolute, outside := bytes.CutPrefix(path, []byte("/")); outside {
		return append(dst, absolute...)
	}
	return AppendChild(append(dst, m.place...), path)
}

// realPlace returns the place of a path. It follows links as far as the path exists.
func realPlace(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return nameOf(resolved)
	}
	if parent := filepath.Dir(path); parent != path {
		return nameOf(realPlace(parent) + "/" + filepath.Base(path))
	}
	return nameOf(path)
}
