// Package logfile appends to a log that may be rotated under it.
package logfile

import (
	"errors"
	"os"
	"sync/atomic"
)

// File is a log. It takes no lock, so a write that is stuck on the old file
// cannot hold up Reopen.
type File struct {
	path    string // Empty for a standard stream.
	current atomic.Pointer[os.File]
}

// Open appends to path, or to standard if path is "" or "-".
func Open(path string, standard *os.File) (*File, error) {
	if path == "" || path == "-" {
		f := &File{}
		f.current.Store(standard)
		return f, nil
	}
	f := &File{path: path}
	if err := f.Reopen(); err != nil {
		return nil, err
	}
	return f, nil
}

// Reopen switches to whatever the path names now. If it fails, the old file stays in use.
func (f *File) Reopen() error {
	if f.path == "" {
		return nil
	}
	next, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	if old := f.current.Swap(next); old != nil {
		old.Close()
	}
	return nil
}

func (f *File) Write(p []byte) (int, error) {
	written := 0
	for {
		file := f.current.Load()
		n, err := file.Write(p[written:])
		written += n
		if !errors.Is(err, os.ErrClosed) || file == f.current.Load() {
			return written, err
		}
	}
}
