package cgi

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// TempFolder returns the parent of each run's private folder. Its name is fixed, since a sandboxed
// process cannot remove it, and each reload would leave another behind.
func TempFolder() string {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		parent = "/tmp"
	}
	return filepath.Join(parent, fmt.Sprint("ringserve-cgi-", os.Geteuid()))
}

// openTempFolder creates and locks the folder. The lock keeps systemd-tmpfiles from removing it when it is old.
func openTempFolder() (*os.File, error) {
	path := TempFolder()
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	info, err := dir.Stat()
	if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		err = fmt.Errorf("%s belongs to another user", path)
	}
	if err == nil {
		err = dir.Chmod(fs.ModeSticky | 0o777) // It has the mode of /tmp, because the server may still change user.
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) // Not every file system has locks.
	return dir, nil
}
