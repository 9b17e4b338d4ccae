package testenv

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Ring ends the test where io_uring is blocked, or older than the engine needs. It asks the kernel
// directly, so that a broken engine is not mistaken for a blocked one.
func Ring(t testing.TB) {
	t.Helper()
	const (
		featuresField = 5
		nativeWorkers = 1 << 9 // Linux 5.12.
	)
	var params [30]uint32 // struct io_uring_params
	// Some kernels count a ring as locked memory.
	err := WithLockedMemory(t, func() error {
		fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0)
		if errno != 0 {
			return errno
		}
		return unix.Close(int(fd))
	})
	if err != nil {
		Missing(t, "needs io_uring: %v", err)
	}
	if params[featuresField]&nativeWorkers == 0 {
		t.Skip("this kernel's io_uring is older than that of Linux 5.12")
	}
}

// LocalDisk ends the test unless dir is on a file system with
// a page cache of its own and a disk behind it.
func LocalDisk(t testing.TB, dir string) {
	t.Helper()
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		t.Fatal(err)
	}
	if stat.Type != unix.EXT4_SUPER_MAGIC && stat.Type != unix.XFS_SUPER_MAGIC && stat.Type != unix.BTRFS_SUPER_MAGIC {
		Missing(t, "needs the temporary folder on ext4, XFS or Btrfs")
	}
}
