package logs

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Opening a name such as /dev/stdout opens the file anew. That fails for a socket, and
// for a pipe that another user made, so such a log is written to the descriptor itself.

// NamesDescriptor reports whether path is /dev/stdout, /dev/stderr, /dev/fd/N or /proc/self/fd/N.
func NamesDescriptor(path string) bool {
	_, ok := descriptorNamed(path)
	return ok
}

func descriptorNamed(path string) (fd int, ok bool) {
	switch folder, name := filepath.Split(filepath.Clean(path)); {
	case folder == "/dev/" && name == "stdout":
		return unix.Stdout, true
	case folder == "/dev/" && name == "stderr":
		return unix.Stderr, true
	case folder == "/dev/fd/" || folder == "/proc/self/fd/":
		n, err := strconv.ParseUint(name, 10, 31)
		return int(n), err == nil
	}
	return 0, false
}

// standardStream returns nil unless path names standard output or standard error. A
// serving process shares those with its supervisor, of whichever release.
func standardStream(path string) *os.File {
	fd, _ := descriptorNamed(path)
	return map[int]*os.File{unix.Stdout: os.Stdout, unix.Stderr: os.Stderr}[fd]
}

// Inherited returns a copy of a writable descriptor that this process was started with,
// if path leads to its file, and otherwise nil.
func Inherited(path string) *os.File {
	var wanted unix.Stat_t
	if unix.Stat(path, &wanted) != nil {
		return nil
	}
	entries, _ := os.ReadDir("/proc/self/fd") // Without /proc no name leads to a descriptor.
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) != nil || stat.Dev != wanted.Dev || stat.Ino != wanted.Ino || !inheritedForWriting(fd) {
			continue
		}
		if duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			return os.NewFile(uintptr(duplicate), path)
		}
	}
	return nil
}

// inheritedForWriting relies on the process opening all its own descriptors with close-on-exec.
func inheritedForWriting(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if err != nil || flags&unix.FD_CLOEXEC != 0 {
		return false
	}
	status, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err == nil && status&unix.O_ACCMODE != unix.O_RDONLY
}

// inheritedStream returns what path names if this process can write to that without its opener.
func inheritedStream(path string) *os.File {
	if standard := standardStream(path); standard != nil {
		return standard
	}
	if NamesDescriptor(path) {
		return Inherited(path)
	}
	return nil
}
