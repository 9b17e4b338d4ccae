package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
)

const (
	// emptyJail is for a restart with nothing to serve. It holds no folder, and no file of a user's.
	emptyJail = "/proc/self/fdinfo"

	// outsideJail stands for a missing tree that would not be in the jail. No file has this name.
	outsideJail = "/\x00"
)

// trees is every folder and file that is served. Each is followed to its real place
// once, so that the sandbox and the server agree even while a link is being swapped.
type trees struct {
	service *serving.Service
	real    map[string]string // By the path as given. After relocate, as the server finds them.
	places  map[string]int    // Indexes into the service's places, by the path as given.
	folders []string          // For a root that is one file, the folder that holds it.
}

// addTree adds a root or a mount. One that a restart must do without is not in the sandbox.
func (p *preparation) addTree(path, as string, mayBeFile bool) error {
	index, err := p.addServed(path, func() error { return p.trees.add(path, as, mayBeFile) })
	p.trees.places[path] = index
	if last := p.omitted(index); last != "" {
		p.trees.real[path], p.config.Unavailable = last, append(p.config.Unavailable, path)
	}
	return err
}

// omitUnreachable is for a restart, once it is confined: the user who serves may have
// lost the right to enter a tree that root could.
func (p *preparation) omitUnreachable() {
	for path, index := range p.trees.places {
		if p.omitted(index) != "" {
			continue
		}
		if _, err := inspect(p.trees.real[path], true); err != nil {
			p.config.Unavailable = append(p.config.Unavailable, p.trees.real[path])
			reason := fmt.Errorf("cannot serve %s: %w", p.service.Places[index].Absolute, cli.Cause(err))
			_ = p.omit(index, places.UnreachableError{Err: reason}) // At a restart it is nil.
		}
	}
}

// add checks a root, while an error can still say where it was named.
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
		folder = filepath.Dir(actual) // So that the file can be replaced.
		s.Sandbox.Unlisted = append(s.Sandbox.Unlisted, folder)
	}
	if info, err = os.Stat(folder); err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	s.Stamps = append(s.Stamps, fmt.Sprint(actual, " ", stat.Dev, " ", stat.Ino))
	s.Serving = append(s.Serving, absolute(path)+as)
	if t.real[path], t.folders = actual, append(t.folders, folder); folder != actual && filepath.Base(path) != filepath.Base(actual) {
		t.real[path] = path // A file is served under the name of its link.
	}
	return nil
}

// inspect asks only for the right to enter a folder: one that cannot be listed can still be served.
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

// jail chooses the deepest folder that holds every tree, since a descriptor of one
// outside would be a way out.
func (t *trees) jail() (string, error) {
	if len(t.folders) == 0 {
		return emptyJail, nil
	}
	jail := canonical(t.folders[0])
	for _, folder := range t.folders {
		for folder = canonical(folder); jail != "/" && !strings.HasPrefix(folder+"/", jail+"/"); {
			jail = filepath.Dir(jail)
		}
	}
	if jail == "/" {
		return "", errors.New("--chroot: only / holds all that is served; bind-mount the trees beneath one folder, or rely on the sandbox")
	}
	return jail, nil
}

// relocate gives the config the paths by which the server will find things, in the jail if there is one.
func (p *preparation) relocate(jail string) {
	within := func(path string) string {
		if jail == "" || path == "" {
			return path
		}
		rest, inside := strings.CutPrefix(filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path))+"/", jail+"/")
		if target, _ := os.Readlink(path); !inside || filepath.IsAbs(target) { // Such a link means nothing in there.
			rest, inside = strings.CutPrefix(canonical(path)+"/", jail+"/")
		}
		if !inside {
			return ""
		}
		return filepath.Join("/", rest)
	}
	config := &p.config
	config.Unavailable = nil
	for path, index := range p.trees.places {
		moved := within(p.trees.real[path])
		if p.omitted(index) != "" {
			// The ending tells it from a tree that is served from the same place.
			moved = cmp.Or(moved, outsideJail) + "/."
			config.Unavailable = append(config.Unavailable, moved)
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
		if path = within(canonical(path)); path != "" {
			withheld = append(withheld, path)
		}
	}
	config.Withhold = withheld
}

func remedy(err error, wanted string) string {
	if errors.Is(err, fs.ErrPermission) {
		return "let this user read it, or run as one who can"
	}
	return "name " + wanted
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// canonical also follows links in the name of the current folder.
func canonical(path string) string {
	if actual, err := filepath.EvalSymlinks(absolute(path)); err == nil {
		return actual
	}
	return absolute(path)
}
