package conn

import (
	"time"

	"golang.org/x/sys/unix"
)

// smallFile is the size up to which a file is read whole when it is opened, and
// sent in the same packet as what precedes it.
const smallFile = 16 << 10

// A File is a file or folder as one look-up found it. The connections that asked
// for it at the same time share it, and each must Close it.
type File struct {
	loop  *loop
	users int

	root           *Root
	name, realName []byte
	began          uint64 // The turn at whose end the look-up started.
	err            error  // A failed look-up is shared too, but never handed out.

	folder              bool
	size                int64
	modTime, changeTime unix.Timespec
	device, inode       uint64
	content             []byte      // Of a small file.
	descriptor          *descriptor // Of a large one.
}

// IsDir reports whether f is a folder. Its Size is then zero.
func (f *File) IsDir() bool { return f.folder }

// Size returns the length that the file had when it was opened.
func (f *File) Size() int64 { return f.size }

// ModTime returns when the file was last modified.
func (f *File) ModTime() time.Time { return time.Unix(f.modTime.Unix()) }

// ChangeTime returns its ctime, which unlike ModTime cannot be set back.
func (f *File) ChangeTime() time.Time { return time.Unix(f.changeTime.Unix()) }

// Inode returns its number on its Device.
func (f *File) Inode() uint64 { return f.inode }

// Device returns a number that is the same for all files of one file system.
func (f *File) Device() uint64 { return f.device }

// RealName returns the file's name beneath the root with every link resolved, or
// its absolute path if a link has left the root. It lasts until Close.
func (f *File) RealName() []byte { return f.realName }

// Close gives up this use of the file. Spans already in the output are still sent.
func (f *File) Close() {
	if f.users--; f.users > 0 {
		return
	}
	if f.users < 0 {
		panic("conn: File closed twice")
	}
	if f.descriptor != nil {
		f.descriptor.release()
	}
	l := f.loop
	l.buffers.put(f.content)
	*f = File{name: f.name[:0], realName: f.realName[:0]}
	l.files.spareFiles.Put(f)
}

func (f *File) describe(stat *unix.Stat_t) {
	f.modTime, f.changeTime, f.device, f.inode = stat.Mtim, stat.Ctim, stat.Dev, stat.Ino
	if f.folder = stat.Mode&unix.S_IFMT == unix.S_IFDIR; !f.folder {
		f.size = stat.Size
	}
}
