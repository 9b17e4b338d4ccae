package site

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ringserve/ringserve/internal/files"
)

// A Mount is a root, and the name under which it appears.
type Mount struct {
	prefix string
	Root   *files.Root
	path   string // Where that really is, without the first slash.
	ByHost bool   // It holds a folder for each host.

	// Where the root is one file: what it is called in URLs, and in its folder.
	// They differ if the user named a link.
	Only   string
	OnDisk []byte
}

func (s *Site) addMounts(described SiteConfig) error {
	if err := s.addMount("", described.Root); err != nil {
		return err
	}
	for prefix, dir := range described.Mounts {
		name := nameOf(prefix)
		if slices.ContainsFunc(s.mounts, func(m *Mount) bool { return m.prefix == name }) {
			return fmt.Errorf("mount %q: something else is served at /%s already", prefix, name)
		}
		if !s.Shows([]byte(name)) {
			return fmt.Errorf("mount %q: names that start with a dot are hidden", prefix)
		}
		if err := s.addMount(name, dir); err != nil {
			return fmt.Errorf("mount %q: %w", prefix, err)
		}
	}
	slices.SortFunc(s.mounts, func(a, b *Mount) int { return len(b.prefix) - len(a.prefix) })
	return nil
}

func (s *Site) addMount(prefix, path string) error {
	if slices.Contains(s.unavailable, path) {
		s.addUnavailable(prefix, path)
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	m := &Mount{prefix: prefix}
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s: %w", path, files.ErrSpecialFile)
		}
		actual, err := filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		m.Only, m.OnDisk, path = filepath.Base(path), []byte(filepath.Base(actual)), filepath.Dir(actual)
	}
	if m.Root, err = files.OpenRoot(path, s.symlinks); err != nil {
		return err
	}
	m.path = realPath(path)
	s.mounts, s.opened = append(s.mounts, m), append(s.opened, m.Root)
	return nil
}

// MountFor returns the mount that holds name, and name relative to it.
func (s *Site) MountFor(name []byte) (*Mount, []byte) {
	for _, m := range s.mounts {
		if rest, ok := CutFolder(name, m.prefix); ok {
			return m, rest
		}
	}
	panic("httpx: a site without a root")
}

// mountsIn returns the children of a folder that are mounts, or lead to one.
func (s *Site) mountsIn(folder []byte) (children []string) {
	for _, m := range s.mounts {
		if rest, ok := CutFolder([]byte(m.prefix), folder); ok && len(rest) > 0 {
			child, _, _ := bytes.Cut(rest, []byte("/"))
			children = append(children, string(child))
		}
	}
	return children
}

// HasMounts is false of the site for other hosts when there is no root. MountFor then panics.
func (s *Site) HasMounts() bool { return len(s.mounts) > 0 }

// LeadsToMount reports whether a mount is beneath a folder, which then exists even if it is not on disk.
func (s *Site) LeadsToMount(folder []byte) bool { return len(s.mountsIn(folder)) > 0 }
