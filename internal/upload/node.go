package upload

import (
	"io"
	"io/fs"
	"time"
)

// A Node is an open file or folder. The simulator has its own, which can lose power.
// A name is one segment, a link is never followed, and errors wrap the kernel's errno.
type Node interface {
	io.Closer
	Stat() (Info, error)
	Sync() error

	// TryLock takes an exclusive lock unless another Node has it. Unlock or Close releases it.
	TryLock() (bool, error)
	Unlock()

	// Space returns the bytes that this user may still take on the file system, and its size, which is 0 if it is unknown.
	Space() (free, total int64, err error)

	// These are for files.
	io.ReaderAt
	io.WriterAt
	Truncate(size int64) error
	Allocate(size int64, keepSize bool) error

	// These are for folders.
	Lookup(name string) (Info, error)
	Entries(visit func(name string, mayBeFolder bool) error) error
	OpenFolder(name string) (Node, error)
	OpenFile(name string, flags int, mode fs.FileMode) (Node, error)
	MakeFolder(name string, mode fs.FileMode) error
	SetModTime(name string, when time.Time) error
	Rename(name string, to Node, newName string, replace bool) error
	Remove(name string, kind Kind) error
}

// A Kind is what a name stands for.
type Kind uint8

const (
	Missing Kind = iota
	File
	Folder
	Other // A link, a device, a pipe or a socket. None is ever opened, replaced, moved or removed.
)

// Info describes a name. The zero value is for one that does not exist.
type Info struct {
	Kind          Kind
	Size          int64
	ModTime       time.Time
	Mode          fs.FileMode // Only the permissions.
	Device, Inode uint64

	// isMountPoint also shows a bind mount, whose device may be its parent's. It is never set before Linux 5.8.
	isMountPoint bool
}

func (i Info) sameAs(other Info) bool {
	return i.Kind != Missing && i.Kind == other.Kind && i.Device == other.Device && i.Inode == other.Inode
}
