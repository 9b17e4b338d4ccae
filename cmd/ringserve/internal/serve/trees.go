package serve

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
)

// trees is every folder and file that is served. Each is followed to its real place
// once, so that the sandbox and the server agree even while a link is being swapped.
type trees struct {
	service *serving.Service
	real    map[string]string // By the path as given.
	folders []string          // For a root that is one file, the folder that holds it.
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

// within returns a function that gives the path by which the server opens a tree.
func (t *trees) within(jail string) func(string) string {
	paths := t.real
	if jail != "" {
		paths = map[string]string{}
		for given, actual := range t.real {
			paths[given] = filepath.Join("/", strings.TrimPrefix(canonical(actual), jail))
		}
	}
	return func(given string) string { return paths[given] }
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
