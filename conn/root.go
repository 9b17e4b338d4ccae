package conn

import (
	"os"

	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
)

// Symlinks says which symbolic links a Root follows.
type Symlinks string

const (
	SymlinksBeneath Symlinks = "beneath" // Follow relative links that stay inside the root. This is the default.
	SymlinksNever   Symlinks = "never"
	SymlinksFollow  Symlinks = "follow" // Follow any link, wherever it leads.
)

// Besides these, opening a name fails with the kernel's syscall.Errno. A failure
// beyond a link comes in an *fs.PathError, whose Path is the real name that failed.
var (
	// ErrPending is not a failure: see [Conn.Open] and [Conn.Admit].
	ErrPending = loop.ErrPending

	// ErrSymlink is wrapped by the error for a link that the Root does not follow.
	ErrSymlink = files.ErrSymlink

	// ErrSpecialFile is the error for a FIFO, a socket or a device.
	ErrSpecialFile = files.ErrSpecialFile
)

// A Root is a folder that confines the names opened in it, even if folders are renamed meanwhile.
// Mounts beneath it are part of it. Any goroutine may use it.
type Root files.Root

// OpenRoot opens a folder. The Root keeps referring to that folder, even if it is moved.
func OpenRoot(dir string, symlinks Symlinks) (*Root, error) {
	root, err := files.OpenRoot(dir, files.Symlinks(symlinks))
	return (*Root)(root), err
}

// Open is [Conn.Open] for goroutines other than a loop: it blocks. It also returns
// what [File.RealName] would.
func (r *Root) Open(name string) (file *os.File, realName string, err error) {
	return (*files.Root)(r).Open(name)
}

// Close closes the folder. Call it only after the Shutdown of any server that uses it.
// Look-ups that are still under way finish safely, and a later Open fails.
func (r *Root) Close() error { return (*files.Root)(r).Close() }
