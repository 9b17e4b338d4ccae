// Package places notices when a path that a serving process depends on is replaced or removed. The
// process holds its folders open and its sandbox is bound to their inodes, so only a new process can
// follow such a change.
package places

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// Record describes a path as it is now. Call it before the path is used, so that a change in between
// is noticed. At a restart, previous is what the last process recorded: a served place must still have
// the same type, must not now lead to a parent folder, and its disk must still be mounted.
func Record(kind wire.PlaceKind, path string, previous wire.Place) wire.Place {
	absolute, err := filepath.Abs(path)
	if err != nil {
		absolute = cmp.Or(string(previous.Absolute), path)
	}
	place := wire.Place{
		Kind: kind, Path: wire.Path(path), Absolute: wire.Path(absolute),
		Real: previous.Real, MountPoint: previous.MountPoint, IsFolder: previous.IsFolder,
	}
	place.Found = Inspect(place)
	if kind != wire.Served || place.Found.Problem != "" {
		return place
	}
	actual, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return place // The caller will meet the same error.
	}
	info, _ := stat(actual)
	place.Real, place.MountPoint, place.IsFolder = wire.Path(actual), wire.Path(mountPointOf(actual)), isFolder(info)
	return place
}

// Inspect returns the current state of a place. It costs one system call for a folder that has not
// changed, and blocks if the file system hangs.
func Inspect(place wire.Place) wire.Finding {
	path := string(place.Path)
	if !filepath.IsAbs(path) && CurrentFolderRemoved() {
		path = string(place.Absolute)
	}
	if place.Found.Hung {
		_, _ = os.Stat(path) // Cached attributes would not show whether the file system is back.
	}
	info, err := stat(path)
	found := wire.Finding{Device: unix.Mkdev(info.Dev_major, info.Dev_minor), Access: fmt.Sprint(info.Mode, info.Uid, info.Gid)}
	if err == nil && isRemovedFolder(path, info) {
		err = errors.New("the folder has been removed; if it is a volume or a bind mount, mount it again")
	}
	if err == nil {
		found.Version, err = version(place.Kind, path, info)
	}
	found.Denied = errors.Is(err, fs.ErrPermission)
	unchanged := err == nil && place.Found.Problem == "" && found.Version == place.Found.Version
	if place.Real != "" && !found.Denied && !unchanged {
		err = cmp.Or(checkMounted(place, path), err, checkType(place, info), checkNoWider(place, path))
	}
	if err != nil {
		found.Problem = cli.Cause(err).Error()
	}
	return found
}

// CurrentFolderRemoved reports whether the working folder has been removed.
func CurrentFolderRemoved() bool {
	var name [unix.PathMax]byte
	_, err := unix.Getcwd(name[:])
	return errors.Is(err, unix.ENOENT)
}

func version(kind wire.PlaceKind, path string, info unix.Statx_t) (wire.Path, error) {
	switch {
	case kind == wire.Awaited:
		return wire.Path(fmt.Sprint(inode(info), " ", info.Size, info.Ctime.Sec, info.Ctime.Nsec)), nil
	case kind == wire.NotALink:
		actual, err := filepath.EvalSymlinks(path)
		return wire.Path(actual), err
	case kind == wire.Served && !isFolder(info):
		// A single file is opened by name for each request, so only its name and its folder count.
		actual, err := filepath.EvalSymlinks(path)
		if err != nil {
			return "", err
		}
		folder, err := stat(filepath.Dir(actual))
		return wire.Path(inode(folder) + " " + filepath.Base(actual)), err
	}
	return wire.Path(inode(info)), nil
}

// checkMounted returns an error if the place's disk was unmounted, so that the folder beneath the
// mount point is not served instead.
func checkMounted(place wire.Place, path string) error {
	point := string(place.MountPoint)
	if point == "/" || isMountPoint(point) {
		return nil
	}
	actual, err := RealPath(path)
	if err == nil && !strings.HasPrefix(actual+"/", point+"/") {
		return nil // A link leads to another disk now.
	}
	return fmt.Errorf("the disk at %s is no longer mounted", point)
}

// checkType returns an error if a file has become a folder, or the reverse. For a single file, the
// sandbox allows the folder around it.
func checkType(place wire.Place, info unix.Statx_t) error {
	switch {
	case place.IsFolder == isFolder(info):
		return nil
	case place.IsFolder:
		return errors.New("it was a folder, and no longer is")
	}
	return errors.New("it was a file, and is now a folder")
}

// checkNoWider refuses a link that now leads to a parent of its previous target. The sandbox would
// allow more, and protected files would be served under other prefixes.
func checkNoWider(place wire.Place, path string) error {
	actual, err := RealPath(path)
	if err == nil && actual != string(place.Real) && strings.HasPrefix(string(place.Real), strings.TrimSuffix(actual, "/")+"/") {
		return fmt.Errorf("it now leads to a folder that holds %s; if that is meant, reload", place.Real)
	}
	return nil
}

// isRemovedFolder finds a folder that only a bind mount still leads to. Some file systems
// give every folder a link count of zero, so reading it decides.
func isRemovedFolder(path string, info unix.Statx_t) bool {
	if !isFolder(info) || info.Nlink > 0 {
		return false
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var entries [512]byte
	_, err = unix.Getdents(fd, entries[:])
	return errors.Is(err, unix.ENOENT)
}

// RealPath returns the absolute form of path with every link resolved, including those in the
// name of the working folder.
func RealPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// Stamp identifies a file by its device and inode, so it changes when the file is replaced.
func Stamp(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, " ", stat.Ino), nil
}

func mountPointOf(path string) string {
	for path != filepath.Dir(path) && !isMountPoint(path) {
		path = filepath.Dir(path)
	}
	return path
}

// isMountPoint is always false before Linux 5.8.
func isMountPoint(path string) bool {
	info, err := stat(path)
	return err == nil && info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// stat takes cached attributes, so that a network file system is asked as little as possible.
func stat(path string) (info unix.Statx_t, err error) {
	for {
		err = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS, &info)
		if !errors.Is(err, unix.EINTR) {
			return info, err
		}
	}
}

func isFolder(info unix.Statx_t) bool { return info.Mode&unix.S_IFMT == unix.S_IFDIR }

func inode(info unix.Statx_t) string { return fmt.Sprint(info.Dev_major, info.Dev_minor, info.Ino) }
