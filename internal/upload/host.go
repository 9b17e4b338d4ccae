package upload

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// openFlags includes O_NONBLOCK so that a pipe cannot hang an open.
const openFlags = unix.O_NOFOLLOW | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY

// hostNode is a Node of the real file system.
type hostNode struct {
	*os.File
	fd int
}

// Host returns the Node of an open folder, and takes over the file.
func Host(folder *os.File) Node { return hostNode{folder, int(folder.Fd())} }

// retry repeats a call that a signal has interrupted, as can happen on FUSE and NFS.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (n hostNode) Stat() (Info, error) { return n.stat("", unix.AT_EMPTY_PATH) }

func (n hostNode) Lookup(name string) (Info, error) {
	info, err := n.stat(name, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		return Info{}, nil
	}
	return info, err
}

func (n hostNode) stat(name string, flags int) (Info, error) {
	var stat unix.Statx_t
	if err := retry(func() error { return unix.Statx(n.fd, name, flags|unix.AT_NO_AUTOMOUNT, unix.STATX_BASIC_STATS, &stat) }); err != nil {
		return Info{}, err
	}
	info := Info{
		Kind: Other, Size: int64(stat.Size), ModTime: time.Unix(stat.Mtime.Sec, int64(stat.Mtime.Nsec)),
		Mode: fs.FileMode(stat.Mode).Perm(), Device: unix.Mkdev(stat.Dev_major, stat.Dev_minor), Inode: stat.Ino,
		isMountPoint: stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0,
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Kind = File
	case unix.S_IFDIR:
		info.Kind = Folder
	}
	return info, nil
}

// Sync does nothing for a folder on a file system that has no way to sync one, such as some shared folders and FUSE.
func (n hostNode) Sync() error {
	err := n.File.Sync()
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		if info, _ := n.Stat(); info.Kind == Folder {
			return nil
		}
	}
	return err
}

func (n hostNode) TryLock() (bool, error) {
	err := retry(func() error { return unix.Flock(n.fd, unix.LOCK_EX|unix.LOCK_NB) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (n hostNode) Unlock() { _ = unix.Flock(n.fd, unix.LOCK_UN) }

func (n hostNode) Space() (free, total int64, err error) {
	var stat unix.Statfs_t
	err = retry(func() error { return unix.Fstatfs(n.fd, &stat) })
	unit := uint64(stat.Frsize)
	return bytesIn(stat.Bavail, unit), bytesIn(stat.Blocks, unit), err
}

// bytesIn does not overflow, since a file system without a limit may report the largest count that it can.
func bytesIn(blocks, unit uint64) int64 {
	if unit != 0 && blocks > math.MaxInt64/unit {
		return math.MaxInt64
	}
	return int64(blocks * unit)
}

// Allocate does nothing on a file system that cannot reserve blocks.
func (n hostNode) Allocate(size int64, keepSize bool) error {
	var mode uint32
	if keepSize {
		mode = unix.FALLOC_FL_KEEP_SIZE
	}
	if err := retry(func() error { return unix.Fallocate(n.fd, mode, 0, size) }); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (n hostNode) Entries(visit func(name string, mayBeFolder bool) error) error {
	if _, err := n.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for {
		entries, err := n.ReadDir(1024)
		for _, entry := range entries {
			if err := visit(entry.Name(), entry.IsDir()); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (n hostNode) OpenFolder(name string) (Node, error) {
	return n.OpenFile(name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
}

func (n hostNode) OpenFile(name string, flags int, mode fs.FileMode) (Node, error) {
	var fd int
	err := retry(func() (err error) {
		fd, err = unix.Openat(n.fd, name, flags|openFlags, uint32(mode))
		return err
	})
	if err != nil {
		return nil, err
	}
	// With O_NONBLOCK, io_uring would fail a write that must wait, and os would try to poll the file.
	if err := unix.SetNonblock(fd, false); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return hostNode{os.NewFile(uintptr(fd), name), fd}, nil
}

func (n hostNode) MakeFolder(name string, mode fs.FileMode) error {
	return retry(func() error { return unix.Mkdirat(n.fd, name, uint32(mode)) })
}

func (n hostNode) SetModTime(name string, when time.Time) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(when.UnixNano())}
	return retry(func() error { return unix.UtimesNanoAt(n.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) })
}

func (n hostNode) Rename(name string, to Node, newName string, replace bool) error {
	target := to.(hostNode).fd
	if !replace {
		err := retry(func() error { return unix.Renameat2(n.fd, name, target, newName, unix.RENAME_NOREPLACE) })
		// NFS and some FUSE file systems lack the flag. There the caller's lock on the folder must do.
		if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOSYS) {
			return err
		}
	}
	return retry(func() error { return unix.Renameat(n.fd, name, target, newName) })
}

func (n hostNode) Remove(name string, kind Kind) error {
	flags := 0
	if kind == Folder {
		flags = unix.AT_REMOVEDIR
	}
	return retry(func() error { return unix.Unlinkat(n.fd, name, flags) })
}
