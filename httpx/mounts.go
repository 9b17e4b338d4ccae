package httpx

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ringserve/ringserve/conn"
)

// A mount is a root, and the name under which it appears.
type mount struct {
	prefix string
	root   *conn.Root
	path   string // Where that really is, without the first slash.
	byHost bool   // It holds a folder for each host.

	// Where the root is one file: what it is called in URLs, and in its folder.
	// They differ if the user named a link.
	only   string
	onDisk []byte
}

func (s *site) addMounts(described Site) error {
	if err := s.addMount("", described.Root); err != nil {
		return err
	}
	for prefix, dir := range described.Mounts {
		name := nameOf(prefix)
		if slices.ContainsFunc(s.mounts, func(m *mount) bool { return m.prefix == name }) {
			return fmt.Errorf("mount %q: something else is served at /%s already", prefix, name)
		}
		if !s.shows([]byte(name)) {
			return fmt.Errorf("mount %q: names that start with a dot are hidden", prefix)
		}
		if err := s.addMount(name, dir); err != nil {
			return fmt.Errorf("mount %q: %w", prefix, err)
		}
	}
	slices.SortFunc(s.mounts, func(a, b *mount) int { return len(b.prefix) - len(a.prefix) })
	return nil
}

func (s *site) addMount(prefix, path string) error {
	if slices.Contains(s.unavailable, path) {
		s.addUnavailable(prefix, path)
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	m := &mount{prefix: prefix}
	if !info.IsDir() {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s: %w", path, conn.ErrSpecialFile)
		}
		actual, err := filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		m.only, m.onDisk, path = filepath.Base(path), []byte(filepath.Base(actual)), filepath.Dir(actual)
	}
	if m.root, err = conn.OpenRoot(path, s.symlinks); err != nil {
		return err
	}
	m.path = realPath(path)
	s.mounts, s.opened = append(s.mounts, m), append(s.opened, m.root)
	return nil
}

// mountFor returns the mount that holds name, and name relative to it.
func (s *site) mountFor(name []byte) (*mount, []byte) {
	for _, m := range s.mounts {
		if rest, ok := cutFolder(name, m.prefix); ok {
			return m, rest
		}
	}
	panic("httpx: a site without a root")
}

// mountsIn returns the children of a folder that are mounts, or lead to one.
func (s *site) mountsIn(folder []byte) (children []string) {
	for _, m := range s.mounts {
		if rest, ok := cutFolder([]byte(m.prefix), folder); ok && len(rest) > 0 {
			child, _, _ := bytes.Cut(rest, []byte("/"))
			children = append(children, string(child))
		}
	}
	return children
}
