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
	// Foreign is anything that may wait even for what it has cached: FUSE, NFS,
	// 9p, and whatever is not known to be one of the others.
	Foreign Class = iota

	// Buffered may wait as Foreign does, but what it reads stays in the page cache.
	// An overlay is one: its layers may be anything, and are nearly always local.
	Buffered

	Local  // Waits only for its disk, and only for what is not cached.
	Memory // Has no disk.
)

// MayWait reports whether any call on a file may wait, even if the file is cached.
func (c Class) MayWait() bool { return c == Foreign || c == Buffered }

// CachesReads reports whether bytes that were just read from the disk can be sent from the page cache.
func (c Class) CachesReads() bool { return c == Local || c == Buffered }

// Classify may wait, like any call on a foreign file system.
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

// hasHandles tells a local file system from 9p, whose statfs gives the type of the
// host's file system. Only 9p lacks file handles. If a filter refuses the call,
// the type is believed.
func hasHandles(fd int) bool {
	_, _, err := unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH)
	return !errors.Is(err, unix.EOPNOTSUPP)
}

// A Device has the lanes of one file system. They are separate so that a small
// request never queues behind bulk work, nor a cached file behind the disk.
type Device struct {
	ID      uint64
	Lookups *aio.Lane // Opens, closes and reads of small files.
	Sends   *aio.Lane // Spans that are thought to be cached.
	Reads   *aio.Lane // The disk scheduler's reads, which it bounds more tightly itself.
}

var devices sync.Map // By ID. The kernel reuses numbers, so this stays small.

func DeviceOf(id uint64) *Device {
	device, ok := devices.Load(id)
	if !ok {
		device, _ = devices.LoadOrStore(id, &Device{
			ID:      id,
			Lookups: aio.NewLane(16),
			Sends:   aio.NewLane(2 * runtime.NumCPU()),
			Reads:   aio.NewLane(64),
		})
	}
	return device.(*Device)
}
