package beneath

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

var errOtherDevice = errors.New("the walk has reached another file system")

// A Walk resolves one name. It reads each link itself, and never gives the kernel
// a link or a "..", so it knows where the name leads and a racing rename cannot
// take it outside. It stops at each mount, to go on in that file system's lane,
// and holds no descriptor while it waits there.
type Walk struct {
	// Device is where the next step will work.
	Device *Device

	// The results, once Step has returned true.
	FD   int
	Stat unix.Stat_t
	Err  error

	root     *Root
	base     *Root // The root or target that resolved starts at. It is nil between them, where resolved starts at "/".
	name     string
	started  bool
	outside  bool     // The walk has left the root, and resolved starts at "/".
	resolved []string // The segments so far, none of which is a link.
	pending  []string
	links    int
	lastLink string // With Root.AnnexedByLink: the real name of the last link that stood for the whole path.
}

// Walk begins to resolve name, which is relative to the root.
func (r *Root) Walk(name string) *Walk {
	return &Walk{Device: r.Device, root: r, base: r, name: name}
}

// Resolve returns the real name of what name leads to, and does not open that.
func (r *Root) Resolve(name string) (realName string, err error) {
	w := r.Walk(name)
	w.pending = split(name)
	for err = errOtherDevice; errors.Is(err, errOtherDevice); {
		err = w.resolve()
	}
	return w.RealName(), err
}

// Finish does every step on the calling thread.
func (w *Walk) Finish() {
	for !w.Step() {
	}
}

// Step does the work that is on w.Device, and reports whether the walk is finished.
func (w *Walk) Step() (done bool) {
	w.FD, w.Err = w.step()
	if w.Err == nil {
		_, w.Err = uninterrupted(func() (int, error) { return 0, unix.Fstat(w.FD, &w.Stat) })
		if w.Err != nil {
			_ = unix.Close(w.FD)
		}
	}
	return !errors.Is(w.Err, errOtherDevice)
}

// FollowedLink reports whether RealName may differ from the name.
func (w *Walk) FollowedLink() bool { return w.links > 0 }

// RealName returns where the name led, or where it failed, relative to the root.
// For a place outside the root it is an absolute path. See also Root.AnnexedByLink.
func (w *Walk) RealName() string {
	if w.links == 0 {
		return w.name
	}
	name := w.nameOf(w.resolved)
	isFolder := w.Err == nil && w.Stat.Mode&unix.S_IFMT == unix.S_IFDIR
	if w.lastLink != "" && !isFolder && isAnnexLink(w.lastLink, name) {
		return w.lastLink
	}
	return name
}

// isAnnexLink reports whether target is a git-annex object of a repository that holds link.
func isAnnexLink(link, target string) bool {
	repository, object, annexed := strings.Cut("/"+target, "/.git/annex/objects/")
	return annexed && strings.HasPrefix("/"+link, repository+"/") && !strings.Contains("/"+object, "/.")
}

// nameOf joins resolved names in the form of RealName.
func (w *Walk) nameOf(names []string) string {
	if w.base != nil && w.base != w.root {
		names = slices.Concat(w.base.path, names)
	}
	if w.outside || w.base != w.root {
		if !hasPrefix(names, w.root.path) {
			return "/" + strings.Join(names, "/")
		}
		names = names[len(w.root.path):]
	}
	return strings.Join(names, "/")
}

func (w *Walk) step() (int, error) {
	if !w.root.acquire() {
		return -1, fs.ErrClosed
	}
	defer w.root.release()
	if !w.started {
		if len(w.name) >= unix.PathMax {
			return -1, unix.ENAMETOOLONG
		}
		w.started, w.pending = true, split(w.name)
		if w.root.openat2 {
			fd, err := w.root.open(w.name, resolvePlain|unix.RESOLVE_NO_XDEV)
			if !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.EXDEV) {
				return fd, err
			}
		}
	}
	if err := w.resolve(); err != nil {
		return -1, err
	}
	fd, err := w.openResolved()
	if errors.Is(err, unix.ELOOP) {
		err = fmt.Errorf("%w: it appeared while the path was being opened", ErrLink)
	}
	return fd, err
}

// resolve moves names from pending to resolved.
func (w *Walk) resolve() error {
	folder := -1 // The open folder that resolved names, or -1.
	enter := func(next int) {
		if folder >= 0 {
			_ = unix.Close(folder)
		}
		folder = next
	}
	defer enter(-1)

	for len(w.pending) > 0 || w.base == nil {
		if w.base == nil {
			if err := w.enterTarget(); err != nil {
				return err
			}
			continue
		}
		name := w.pending[0]
		w.pending = w.pending[1:]
		if name == "." {
			continue
		}
		if name == ".." {
			enter(-1)
			if err := w.ascend(); err != nil {
				return err
			}
			continue
		}
		if folder < 0 {
			var err error
			folder, err = w.openFolder(w.resolved)
			if err != nil {
				return err
			}
		}
		next, stat, err := inspect(folder, name)
		if err != nil {
			w.resolved = append(w.resolved, name)
			return err
		}
		enter(next)
		if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			if w.root.AnnexedByLink && len(w.pending) == 0 {
				w.lastLink = w.nameOf(append(slices.Clip(w.resolved), name))
			}
			err := w.follow(next)
			enter(-1)
			if err != nil {
				return err
			}
			continue
		}
		w.resolved = append(w.resolved, name)
		if len(w.pending) > 0 && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			return unix.ENOTDIR
		}
		if id := unix.Mkdev(stat.Dev_major, stat.Dev_minor); id != w.Device.ID {
			w.Device = DeviceOf(id)
			return errOtherDevice
		}
	}
	return nil
}

// inspect opens name with O_PATH and returns its type. If name is a mount point, the mounted file
// system is not called.
func inspect(folder int, name string) (fd int, stat unix.Statx_t, err error) {
	fd, err = openat(folder, name, unix.O_PATH|unix.O_CLOEXEC)
	if err != nil {
		return -1, stat, err
	}
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat)
	if err != nil {
		_ = unix.Close(fd)
	}
	return fd, stat, err
}

func (w *Walk) ascend() error {
	if len(w.resolved) == 0 && !w.outside {
		switch {
		case w.root.links == Anywhere:
			w.outside, w.resolved = true, slices.Clone(w.root.path)
		case w.root.Targets != nil:
			w.base, w.resolved = nil, w.root.Targets.pathOf(w.base)
		default:
			return fmt.Errorf("%w: it leads out of the root", ErrLink)
		}
	}
	w.resolved = parentOf(w.resolved)
	return nil
}

func (w *Walk) follow(link int) error {
	if w.root.links == Never {
		return ErrLink
	}
	w.links++
	if w.links > maxLinks {
		return unix.ELOOP
	}
	var buf [unix.PathMax]byte
	n, err := uninterrupted(func() (int, error) { return unix.Readlinkat(link, "", buf[:]) })
	if err != nil {
		return err
	}
	target := string(buf[:n])
	if strings.HasPrefix(target, "/") {
		switch {
		case w.root.links == Anywhere:
			w.outside, w.resolved = true, nil
		case w.root.Targets != nil:
			w.base, w.resolved = nil, nil
		default:
			return fmt.Errorf("%w: it is absolute", ErrLink)
		}
	}
	if strings.HasSuffix(target, "/") {
		target += "." // A trailing slash requires a folder.
	}
	w.pending = append(split(target), w.pending...)
	return nil
}

// openResolved opens the resolved path. Where openat2 exists, the kernel checks once more that the
// path stays beneath the root or target.
func (w *Walk) openResolved() (int, error) {
	if w.base.openat2 && !w.outside {
		if !w.base.acquire() {
			return -1, fs.ErrClosed
		}
		defer w.base.release()
		return w.base.open(strings.Join(w.resolved, "/"), resolvePlain)
	}
	parents, last := w.resolved, "."
	if n := len(parents) - 1; n >= 0 {
		parents, last = parents[:n], parents[n]
	}
	folder, err := w.openFolder(parents)
	if err != nil {
		return -1, err
	}
	defer unix.Close(folder)
	return openat(folder, last, OpenFlags)
}

func (w *Walk) openFolder(names []string) (int, error) {
	if !w.base.acquire() {
		return -1, fs.ErrClosed
	}
	defer w.base.release()
	start := "."
	if w.outside {
		start = "/"
	}
	folder, err := openat(w.base.FD, start, folderFlags)
	for i := 0; i < len(names) && err == nil; i++ {
		parent := folder
		folder, err = openat(parent, names[i], folderFlags)
		_ = unix.Close(parent)
	}
	return folder, err
}

func (r *Root) open(name string, resolve uint64) (int, error) {
	return uninterrupted(func() (int, error) {
		return unix.Openat2(r.FD, cmp.Or(name, "."), &unix.OpenHow{Flags: OpenFlags, Resolve: resolve})
	})
}

func openat(folder int, name string, flags int) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Openat(folder, name, flags|unix.O_NOFOLLOW, 0) })
}

// uninterrupted retries, since the runtime's signals interrupt calls on FUSE and NFS.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func split(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}
