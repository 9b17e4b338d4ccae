package files

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/files/beneath"
)

// Symlinks says which symbolic links a Root follows. The values are those of conn.Symlinks.
type Symlinks string

const (
	SymlinksBeneath Symlinks = "beneath"
	SymlinksNever   Symlinks = "never"
	SymlinksFollow  Symlinks = "follow"
)

var linkRules = map[Symlinks]beneath.Links{
	"": beneath.Inside, SymlinksBeneath: beneath.Inside, SymlinksNever: beneath.Never, SymlinksFollow: beneath.Anywhere,
}

// Besides these, opening a name fails with the kernel's syscall.Errno. A failure
// beyond a link comes in an *fs.PathError, whose Path is the real name that failed.
var (
	// ErrSymlink is wrapped by the error for a link that the Root does not follow.
	ErrSymlink = beneath.ErrLink

	// ErrSpecialFile is the error for a FIFO, a socket or a device.
	ErrSpecialFile = errors.New("neither a file nor a folder")
)

// A Root is a folder that confines the names opened in it. Any goroutine may use it.
type Root struct{ dir *beneath.Root }

func OpenRoot(dir string, symlinks Symlinks) (*Root, error) {
	links, ok := linkRules[symlinks]
	if !ok {
		return nil, fmt.Errorf("unknown rule for symbolic links %q", symlinks)
	}
	opened, err := beneath.OpenRoot(dir, links)
	if err != nil {
		return nil, err
	}
	return &Root{opened}, nil
}

// NameAnnexedByLink gives a git-annex object the real name of the link to it. It must come before any look-up.
func (r *Root) NameAnnexedByLink() { r.dir.AnnexedByLink = true }

// OpenRoots returns how many descriptors the process's Roots hold.
func OpenRoots() int { return beneath.OpenRoots() }

// DescriptorLimit returns the process's limit on open files.
func DescriptorLimit() (int, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 0, fmt.Errorf("read the limit on open files: %w", err)
	}
	return int(min(limit.Cur, math.MaxInt32)), nil
}

// Open is [Opening.Open] for goroutines other than a loop: it blocks. It also returns
// what [File.RealName] would.
func (r *Root) Open(name string) (file *os.File, realName string, err error) {
	if !validName([]byte(name)) {
		return nil, "", unix.EINVAL
	}
	walk := r.dir.Walk(name)
	walk.Finish()
	if err := checkWalk(walk); err != nil {
		return nil, "", err
	}
	return os.NewFile(uintptr(walk.FD), name), walk.RealName(), nil
}

// validName refuses "..", so that only a link can make a real name differ from the one asked for.
func validName(name []byte) bool {
	if bytes.Contains(name, []byte("..")) {
		for segment := range bytes.SplitSeq(name, []byte("/")) {
			if string(segment) == ".." {
				return false
			}
		}
	}
	return bytes.IndexByte(name, 0) < 0
}

// Close closes the folder. Call it only after the Shutdown of any server that uses it.
// Look-ups that are still under way finish safely, and a later Open fails.
func (r *Root) Close() error { return r.dir.Close() }
