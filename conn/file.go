package conn

import (
	"time"

	"github.com/ringserve/ringserve/internal/files"
)

// A File is a file or folder as one look-up found it. The connections that asked
// for it at the same time share it, and each must Close it.
type File files.File

// Open finds name beneath root; an empty name is the root itself, and one with a ".."
// segment gives EINVAL. It never waits. If the answer is not yet known it returns
// ErrPending: the handler then returns from Serve, and asks again when it is next called.
// It waits for one name at a time. For more, see [Conn.OpenTransfer].
//
// The answer is never stale. It comes from a look-up that began after the input
// that the handler is acting on had arrived.
func (c *Conn) Open(root *Root, name []byte) (*File, error) {
	if c.phase != active {
		return nil, ErrPending
	}
	file, err := c.opening.Open((*files.Root)(root), name)
	return (*File)(file), err
}

func (f *File) internal() *files.File { return (*files.File)(f) }

// IsDir reports whether f is a folder. Its Size is then zero.
func (f *File) IsDir() bool { return f.internal().IsDir() }

// Size returns the length that the file had when it was opened.
func (f *File) Size() int64 { return f.internal().Size() }

// ModTime returns when the file was last modified.
func (f *File) ModTime() time.Time { return f.internal().ModTime() }

// ChangeTime returns the file's ctime, which unlike ModTime cannot be set back.
func (f *File) ChangeTime() time.Time { return f.internal().ChangeTime() }

// Inode returns the file's inode number, which is unique on its Device.
func (f *File) Inode() uint64 { return f.internal().Inode() }

// Device returns a number that is the same for all files of one file system.
func (f *File) Device() uint64 { return f.internal().Device() }

// RealName returns the file's name beneath the root with every link resolved, or its absolute path if
// a link has left the root. The slice is valid until Close.
func (f *File) RealName() []byte { return f.internal().RealName() }

// Close releases this reference to the file. Spans already in the output are still sent.
func (f *File) Close() { f.internal().Close() }
