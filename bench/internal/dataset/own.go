package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxListed bounds the memory for a listing.
const maxListed = 1_000_000

var (
	errHidden     = errors.New("a name starts with a dot")
	errMissing    = errors.New("missing, or a link out of the tree")
	errNotRegular = errors.New("not a regular file")
	errUnreadable = errors.New("the servers' user cannot read it")
)

// Find returns the file at a clean URL path, or says why not every server would send it.
func (d Dir) Find(urlPath string) (File, error) {
	if strings.Contains(urlPath, "/.") {
		return File{}, errHidden
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return File{}, err
	}
	defer root.Close()
	info, err := root.Stat("." + urlPath)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return File{}, errUnreadable
	case err != nil:
		return File{}, errMissing
	case !info.Mode().IsRegular():
		return File{}, errNotRegular
	case !d.readable(urlPath, info):
		return File{}, errUnreadable
	}
	return File{urlPath, info.Size()}, nil
}

// readable goes by the permissions for others when the lab is root, since servers then run as nobody.
func (d Dir) readable(urlPath string, info fs.FileInfo) bool {
	if os.Geteuid() != 0 {
		return unix.Access(d.name(File{Path: urlPath}), unix.R_OK) == nil
	}
	for dir := path.Dir(urlPath); dir != "/"; dir = path.Dir(dir) {
		if parent, err := os.Stat(d.name(File{Path: dir})); err != nil || parent.Mode()&0o001 == 0 {
			return false
		}
	}
	return info.Mode()&0o004 != 0
}

// List returns the files that Find accepts, and notes on what it left out. It follows no link to a folder.
func (d Dir) List(ctx context.Context) (files []File, notes []string, err error) {
	var reasons []error
	count, example := map[error]int{}, map[error]string{}
	err = filepath.WalkDir(string(d), func(name string, entry fs.DirEntry, err error) error {
		urlPath := path.Join("/", strings.TrimPrefix(name, string(d)))
		var file File
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case len(files) == maxListed:
			notes = append(notes, fmt.Sprintf("only the first %d files are used", maxListed))
			return fs.SkipAll
		case err != nil:
			err = errUnreadable
		case entry.IsDir() && !strings.Contains(urlPath, "/."):
			return nil
		default:
			file, err = d.Find(urlPath)
		}
		if err == nil {
			files = append(files, file)
			return nil
		}
		count[err]++
		if count[err] == 1 {
			reasons, example[err] = append(reasons, err), urlPath
		}
		if entry != nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	for _, reason := range reasons {
		notes = append(notes, fmt.Sprintf("%d left out: %v (such as %q)", count[reason], reason, example[reason]))
	}
	return files, notes, err
}
