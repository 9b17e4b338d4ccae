// Package beneath opens names beneath a root folder, and says where they really
// lead. Its calls block, so they belong in the lanes that it keeps for each
// file system.
package beneath

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// OpenFlags includes O_NONBLOCK so that a FIFO cannot hang the open.
	OpenFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY

	// ResolveInline confines an open to what the kernel can do without waiting:
	// cached names, on the root's own file system, with no link among them.
	ResolveInline = resolvePlain | unix.RESOLVE_NO_XDEV | aio.ResolveCached

	resolvePlain = unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS

	folderFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
)

// Links says which symbolic links are followed.
type Links uint8

const (
	Inside Links = iota // Only relative links that never leave the root are followed.
	Never
	Anywhere
)

// ErrLink is the result of a name that passes through a link that is not followed.
var ErrLink = errors.New("symbolic link not followed")

// A Root is an open folder. Any goroutine may use it.
type Root struct {
	FD     int
	Device *Device
	Class  Class

	// Inline is whether an open with ResolveInline is certain not to wait.
	Inline bool

	// AnnexedByLink makes the real name of a git-annex object that of the repository's link to it.
	// The object's own path does not tell which folder the file is in. Set it before any walk.
	AnnexedByLink bool

	// Targets, if it is not nil, are further folders that links may lead into. It is for
	// the rule Inside. Set it before any walk.
	Targets *Targets

	links   Links
	path    []string // The segments of the root's real absolute path.
	openat2 bool

	mu     sync.Mutex
	users  int // How many walk steps are using FD.
	closed bool
}

var openRoots atomic.Int64

// OpenRoots returns how many descriptors the process's Roots hold.
func OpenRoots() int { return int(openRoots.Load()) }

func OpenRoot(dir string, links Links) (*Root, error) {
	fd, err := unix.Open(dir, folderFlags, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	r := &Root{FD: fd, Class: Classify(fd), links: links}
	if err := r.describe(dir); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	openRoots.Add(1)
	return r, nil
}

func (r *Root) describe(dir string) error {
	// This also reports a folder without search permission now, at start-up, and not in a request.
	var stat unix.Stat_t
	if err := unix.Fstatat(r.FD, ".", &stat, 0); err != nil {
		return &fs.PathError{Op: "enter", Path: dir, Err: err}
	}
	r.Device = DeviceOf(stat.Dev)

	path, err := filepath.Abs(dir)
	// If this user may not search a folder above the root, no link can lead back through it either, so
	// the unresolved path is enough.
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		path = actual
	}
	r.path = split(path)
	r.openat2 = r.resolves(resolvePlain)
	r.Inline = !r.Class.MayWait() && r.resolves(ResolveInline)
	return err
}

func (r *Root) resolves(flags uint64) bool {
	fd, err := unix.Openat2(r.FD, ".", &unix.OpenHow{Flags: folderFlags, Resolve: flags})
	if err == nil {
		_ = unix.Close(fd)
	}
	return err == nil || err == unix.EAGAIN
}

// Close makes further walks fail. The descriptor stays open while a walk is using it, since otherwise
// its number could be reused for another folder. On a file system that hangs, that may take long.
func (r *Root) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return fs.ErrClosed
	}
	r.closed = true
	return r.closeIfUnused()
}

// acquire reports whether FD may be used. If so, release must follow.
func (r *Root) acquire() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return false
	}
	r.users++
	return true
}

func (r *Root) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.users--
	_ = r.closeIfUnused() // An O_PATH descriptor has nothing to flush.
}

func (r *Root) closeIfUnused() error {
	if !r.closed || r.users > 0 {
		return nil
	}
	openRoots.Add(-1)
	return unix.Close(r.FD)
}
