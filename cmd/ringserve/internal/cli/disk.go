package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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

// ReadAll reads a file that must not be longer than limit.
func ReadAll(path string, limit Size) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := bytes.NewBuffer([]byte{})
	if info, err := file.Stat(); err == nil && info.Size() <= int64(limit) {
		text.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = text.ReadFrom(io.LimitReader(file, int64(limit)+1))
	if text.Len() > int(limit) {
		return nil, fmt.Errorf("it is over %v", limit)
	}
	return text.Bytes(), err
}

// Cause strips the operation and path from an error, for messages that name
// the path themselves.
func Cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
