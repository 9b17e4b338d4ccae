package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
)

const (
	// emptyJail is the chroot of a restart that has nothing to serve. It holds no folder and no user's
	// file.
	emptyJail = "/proc/self/fdinfo"

	// outsideJail stands for a missing tree that would not be in the jail. No file has this name.
	outsideJail = "/\x00"
)

// trees holds every folder and file that is served. Each path is resolved once, so that the sandbox
// and the server agree even while a link is being swapped.
type trees struct {
	service *serving.Service
	real    map[string]string // Resolved paths, by the path as given. relocate makes them relative to the chroot.
	places  map[string]int    // Indexes into the service's places, by the path as given.
	folders []string          // For a root that is one file, the folder that holds it.
}

// addTree adds a root or a mount. One that a restart omits is not added to the sandbox.
func (p *preparation) addTree(path, as string, mayBeFile bool) error {
	index, err := p.addServed(path, func() error { return p.trees.add(path, as, mayBeFile) })
	p.trees.places[path] = index
	if last := p.omitted(index); last != "" {
		p.trees.real[path], p.hooks.Unavailable = last, append(p.hooks.Unavailable, path)
	}
	return err
}

// omitUnreachable omits the trees that the confined process cannot enter. It runs at a restart, since
// the user who serves may have lost a permission that root still has.
func (p *preparation) omitUnreachable() {
	for path, index := range p.trees.places {
		if p.omitted(index) != "" {
			continue
		}
		if _, err := inspect(p.trees.real[path], true); err != nil {
			p.hooks.Unavailable = append(p.hooks.Unavailable, p.trees.real[path])
			reason := fmt.Errorf("cannot serve %s: %w", p.service.Places[index].Absolute, cli.Cause(err))
			_ = p.omit(index, places.UnreachableError{Err: reason}) // At a restart it returns nil.
		}
	}
}

// add checks a root or a mount now, so that an error can say where it was configured.
func (t *trees) add(path, as string, mayBeFile bool) error {
	wanted := "a folder"
	if mayBeFile {
		wanted += " or a file"
	}
	info, err := inspect(path, mayBeFile)
	var actual string
	if err == nil {
		actual, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return fmt.Errorf("cannot serve %s: %w; %s", path, cli.Cause(err), remedy(err, wanted))
	}
	s, folder := t.service, actual
	if info.IsDir() {
		s.Sandbox.Trees = append(s.Sandbox.Trees, folder)
	} else {
		folder = filepath.Dir(actual) // The sandbox allows the folder, so that the file can be replaced.
		s.Sandbox.Unlisted = append(s.Sandbox.Unlisted, folder)
	}
	stamp, err := places.Stamp(folder)
	if err != nil {
		return err
	}
	s.Stamps = append(s.Stamps, actual+" "+stamp)
	s.Serving = append(s.Serving, absolute(path)+as)
	t.real[path] = actual
	t.folders = append(t.folders, folder)
	if folder != actual && filepath.Base(path) != filepath.Base(actual) {
		t.real[path] = path // A file is served under the name of its link.
	}
	return nil
}

// inspect checks that a folder can be entered, or that a file can be read. A folder that cannot
// be listed can still be served.
func inspect(path string, mayBeFile bool) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() || !mayBeFile:
		return os.Stat(path + "/.")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is a device, pipe or socket")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

// jail returns the deepest folder that holds every tree. An open descriptor of a tree outside it would
// let the process escape the chroot.
func (t *trees) jail() (string, error) {
	if len(t.folders) == 0 {
		return emptyJail, nil
	}
	jail := canonical(t.folders[0])
	for _, folder := range t.folders {
		for !encloses(jail, folder) {
			jail = filepath.Dir(jail)
		}
	}
	if jail == "/" {
		return "", errors.New("--chroot: only / holds all that is served; bind-mount the trees beneath one folder, or rely on the sandbox")
	}
	return jail, nil
}

// relocate rewrites the config's paths to those that the server will use, which are relative to the
// chroot if there is one.
func (p *preparation) relocate(jail string) {
	within := func(path string) string {
		if jail == "" || path == "" {
			return path
		}
		rest, inside := strings.CutPrefix(filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path))+"/", jail+"/")
		if target, _ := os.Readlink(path); !inside || filepath.IsAbs(target) { // An absolute link does not resolve inside the chroot.
			rest, inside = strings.CutPrefix(canonical(path)+"/", jail+"/")
		}
		if !inside {
			return ""
		}
		return filepath.Join("/", rest)
	}
	config := &p.config
	p.hooks.Unavailable = nil
	for path, index := range p.trees.places {
		moved := within(p.trees.real[path])
		if p.omitted(index) != "" {
			// The suffix distinguishes it from a tree that is served from the same place.
			moved = cmp.Or(moved, outsideJail) + "/."
			p.hooks.Unavailable = append(p.hooks.Unavailable, moved)
		}
		p.trees.real[path] = moved
	}
	moveAll := func(root *string, mounts map[string]string) {
		*root = p.trees.real[*root]
		for prefix, dir := range mounts {
			mounts[prefix] = p.trees.real[dir]
		}
	}
	moveAll(&config.Root, config.Mounts)
	for i := range config.Sites {
		moveAll(&config.Sites[i].Root, config.Sites[i].Mounts)
	}
	var withheld []string
	for _, path := range config.Withhold {
		path = within(eventualPath(path))
		if path != "" {
			withheld = append(withheld, path)
		}
	}
	config.Withhold = withheld
}

// remedy returns the advice for a path that cannot be used, where wanted is what it should name.
func remedy(err error, wanted string) string {
	if errors.Is(err, fs.ErrPermission) {
		return "let this user read it, or run as one who can"
	}
	return "name " + wanted
}
