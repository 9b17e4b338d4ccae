package host

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// HasDontCache reports whether the kernel knows RWF_DONTCACHE. A file system may still refuse it.
func HasDontCache() bool { return knowsReadFlag(unix.RWF_DONTCACHE) }

// knowsReadFlag reads with flag and with two flags that contradict each other. The kernel first
// refuses unknown flags with EOPNOTSUPP, then that pair with EINVAL, and only then asks the file system.
func knowsReadFlag(flag int) bool {
	fd, err := unix.Eventfd(0, unix.EFD_NONBLOCK|unix.EFD_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = read(fd, make([]byte, 8), -1, flag|unix.RWF_APPEND|unix.RWF_NOAPPEND)
	return err == unix.EINVAL //nolint:errorlint // System calls return an unwrapped Errno.
}

// HasMPTCP reports whether this process can make an MPTCP socket that takes the options which a
// connection relies on. Without TCP_NOTSENT_LOWAT, a stalled client would pin megabytes.
func HasMPTCP() bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, unix.IPPROTO_MPTCP)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	for option, value := range map[int]int{unix.TCP_NODELAY: 1, unix.TCP_CORK: 1, unix.TCP_NOTSENT_LOWAT: aio.MaxUnsent} {
		if unix.SetsockoptInt(fd, unix.IPPROTO_TCP, option, value) != nil {
			return false
		}
	}
	return true
}
