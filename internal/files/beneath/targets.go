package beneath

import (
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

var (
	errNoTarget      = fmt.Errorf("%w: it leads out of the root, and not into a folder that is named for links", ErrLink)
	errTargetMissing = fmt.Errorf("the folder that a link leads into is missing: %w", unix.EAGAIN)
)

// Targets are the folders, beside its own, that a Root's links may lead into. Each is held by a
// descriptor and confined as a root is. A walk crosses the rest of the file system by comparing
// names, and opens nothing there. Any goroutine may use Targets once all are added.
type Targets struct {
	chroot []string
	paths  []targetPath
}

// A targetPath is an absolute path by which links may name a folder.
type targetPath struct {
	segments []string
	folder   *Root
}

// NewTargets returns an empty set. If the process has changed its root, chroot is the former path
// of "/", since the links on disk still hold the former paths.
func NewTargets(chroot string) *Targets { return &Targets{chroot: split(chroot)} }

// Add lets links lead into an open folder, by its real path or by one of the absolute aliases.
func (t *Targets) Add(folder *Root, aliases []string) {
	t.paths = append(t.paths, targetPath{t.pathOf(folder), folder})
	for _, alias := range aliases {
		t.paths = append(t.paths, targetPath{split(filepath.Clean(alias)), folder})
	}
}

// AddMissing is Add for a folder that is not open, given its real path. A walk into it fails with EAGAIN.
func (t *Targets) AddMissing(path string, aliases []string) {
	t.Add(&Root{FD: -1, path: split(path)}, aliases)
}

// pathOf returns a folder's real path from before any chroot.
func (t *Targets) pathOf(folder *Root) []string { return slices.Concat(t.chroot, folder.path) }

// find returns the innermost folder that holds an absolute path, and the rest of the path.
func (t *Targets) find(path []string) (folder *Root, rest []string) {
	for _, p := range t.paths {
		if hasPrefix(path, p.segments) && (folder == nil || len(path)-len(p.segments) < len(rest)) {
			folder, rest = p.folder, path[len(p.segments):]
		}
	}
	return folder, rest
}

// isOnTheWay reports whether a folder is at or beneath an absolute path.
func (t *Targets) isOnTheWay(path []string) bool {
	return slices.ContainsFunc(t.paths, func(p targetPath) bool { return hasPrefix(p.segments, path) })
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// enterTarget takes pending names, without reading the disk, until the walk is in one of the root's targets.
func (w *Walk) enterTarget() error {
	targets := w.root.Targets
	folder, rest := targets.find(w.resolved)
	for ; folder == nil; folder, rest = targets.find(w.resolved) {
		if len(w.pending) == 0 {
			return errNoTarget
		}
		name := w.pending[0]
		w.pending = w.pending[1:]
		switch name {
		case ".":
		case "..":
			w.resolved = parentOf(w.resolved)
		default:
			w.resolved = append(w.resolved, name)
			if !targets.isOnTheWay(w.resolved) {
				return errNoTarget
			}
		}
	}
	w.base, w.resolved = folder, rest
	switch {
	case folder.FD < 0:
		return errTargetMissing
	case folder.Device != w.Device:
		w.Device = folder.Device
		return errOtherDevice
	}
	return nil
}

func parentOf(path []string) []string { return path[:max(len(path)-1, 0)] }
