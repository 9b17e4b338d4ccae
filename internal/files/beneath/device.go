package beneath

import (
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// A Class says what may be assumed of a file system.
type Class uint8

const (
	// Foreign is any file system that may block even for cached data: FUSE, NFS, 9p, and whatever is
	// not known to be one of the other classes.
	Foreign Class = iota

	// Buffered may block as Foreign does, but what it reads stays in the page cache. An overlay is in
	// this class: its layers may be anything, but are nearly always local.
	Buffered

	Local  // It blocks only for its disk, and only for data that is not cached.
	Memory // It has no disk.
)

// MayWait reports whether any call on a file may wait, even if the file is cached.
func (c Class) MayWait() bool { return c == Foreign || c == Buffered }

// CachesReads reports whether bytes that were just read from the disk can be sent from the page cache.
func (c Class) CachesReads() bool { return c == Local || c == Buffered }

// Classify returns the class of fd's file system. It may block, like any call on a Foreign one.
func Classify(fd int) Class {
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return Foreign
	}
	switch stat.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC:
		if hasHandles(fd) {
			return Local
		}
	case unix.TMPFS_MAGIC:
		if hasHandles(fd) {
			return Memory
		}
	case unix.RAMFS_MAGIC:
		return Memory
	case unix.OVERLAYFS_SUPER_MAGIC, unix.SQUASHFS_MAGIC, unix.EROFS_SUPER_MAGIC_V1, unix.BCACHEFS_SUPER_MAGIC,
		unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC, unix.ISOFS_SUPER_MAGIC, unix.UDF_SUPER_MAGIC:
		return Buffered
	}
	return Foreign
}

// hasHandles tells a local file system from 9p, whose statfs gives the type of the host's file system.
// Only 9p lacks file handles. If a seccomp filter refuses the call, the reported type is trusted.
func hasHandles(fd int) bool {
	_, _, err := unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH)
	return !errors.Is(err, unix.EOPNOTSUPP)
}

// A Device has the lanes of one file system. They are separate so that a small
// request never queues behind bulk work, nor a cached file behind the disk.
type Device struct {
	ID      uint64
	Lookups *aio.Lane // For opens, closes and reads of small files.
	Sends   *aio.Lane // For sending spans that are expected to be cached.
	Reads   *aio.Lane // For the disk scheduler's reads, which the scheduler limits further.
	Writes  *aio.Lane // For its writes, and for writing back.
}

var devices sync.Map // The key is the ID. The kernel reuses device numbers, so the map stays small.

func DeviceOf(id uint64) *Device {
	device, ok := devices.Load(id)
	if !ok {
		device, _ = devices.LoadOrStore(id, &Device{
			ID:      id,
			Lookups: aio.NewLane(16),
			Sends:   aio.NewLane(2 * runtime.NumCPU()),
			Reads:   aio.NewLane(64),
			Writes:  aio.NewLane(64),
		})
	}
	return device.(*Device)
}
