package files

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/disk"
)

// smallFile is the size up to which a file is read whole when it is opened, and
// sent in the same packet as what precedes it.
const smallFile = 16 << 10

// A File is a file or folder as one look-up found it. The callers that asked
// for it at the same time share it, and each must Close it.
type File struct {
	table *Table
	users int

	root           *Root
	name, realName []byte
	began          uint64 // The intake after which the look-up started.
	err            error  // A failed look-up is shared too, but never handed out.

	folder              bool
	size                int64
	modTime, changeTime unix.Timespec
	device, inode       uint64
	content             []byte      // It is set for a small file.
	descriptor          *Descriptor // It is set for a large file.
}

// IsDir reports whether f is a folder. Its Size is then zero.
func (f *File) IsDir() bool { return f.folder }

// Size returns the length that the file had when it was opened.
func (f *File) Size() int64 { return f.size }

// ModTime returns when the file was last modified.
func (f *File) ModTime() time.Time { return time.Unix(f.modTime.Unix()) }

// ChangeTime returns the file's ctime, which unlike ModTime cannot be set back.
func (f *File) ChangeTime() time.Time { return time.Unix(f.changeTime.Unix()) }

// Inode returns the file's inode number, which is unique on its Device.
func (f *File) Inode() uint64 { return f.inode }

// Device returns a number that is the same for all files of one file system.
func (f *File) Device() uint64 { return f.device }

func (f *File) id() disk.FileID { return disk.FileID{Device: f.device, Inode: f.inode} }

// RealName returns the file's name beneath the root with every link resolved, or
// its absolute path if a link has left the root. It lasts until Close.
func (f *File) RealName() []byte { return f.realName }

// Content returns all of a small file. The slice is valid until Close.
func (f *File) Content() []byte { return f.content }

// Descriptor returns a large file's descriptor, and nil for any other file.
func (f *File) Descriptor() *Descriptor { return f.descriptor }

// Retain adds a reference, which Close must drop.
func (f *File) Retain() *File {
	f.users++
	return f
}

// Close drops this reference to the file.
func (f *File) Close() {
	f.users--
	if f.users > 0 {
		return
	}
	if f.users < 0 {
		panic("conn: File closed twice")
	}
	if f.descriptor != nil {
		f.descriptor.Release()
	}
	t := f.table
	t.loop.Buffers.Put(f.content)
	*f = File{name: f.name[:0], realName: f.realName[:0]}
	t.spareFiles.Put(f)
}

func (f *File) describe(stat *unix.Stat_t) {
	f.modTime, f.changeTime, f.device, f.inode = stat.Mtim, stat.Ctim, stat.Dev, stat.Ino
	f.folder, f.size = stat.Mode&unix.S_IFMT == unix.S_IFDIR, stat.Size
	if f.folder {
		f.size = 0
	}
}
