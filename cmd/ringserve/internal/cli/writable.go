package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CheckWritable returns why this user could not open path for writing, or create it.
// It opens and creates nothing.
func CheckWritable(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return unix.EISDIR
	case err == nil:
		return unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
	case !errors.Is(err, fs.ErrNotExist):
		return Cause(err)
	}
	target, err := os.Readlink(path)
	if err != nil {
		return CheckCreatable(path)
	}
	// The path is a link to a file that the open would create.
	if !filepath.IsAbs(target) {
		folder, _ := filepath.Split(path)
		target = folder + target
	}
	return CheckWritable(target)
}

// CheckCreatable returns why this user could not add path to its folder.
func CheckCreatable(path string) error {
	folder, _ := filepath.Split(path) // Unlike Dir, this leaves ".." to the kernel.
	return unix.Faccessat(unix.AT_FDCWD, folder+".", unix.W_OK|unix.X_OK, unix.AT_EACCESS)
}
