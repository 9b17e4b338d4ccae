package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// ownFiles opens logs with the supervisor's privileges, for itself and for serving processes. Log
// rotation therefore works in folders that a serving process cannot write to or see.
type ownFiles struct{}

// Log follows a link, such as /dev/stdout, unless this is root and another user could have made it.
func (ownFiles) Log(path string) (*os.File, error) {
	flags := unix.O_WRONLY | unix.O_APPEND | unix.O_CREAT
	var folder unix.Stat_t
	if os.Geteuid() == 0 && (unix.Stat(filepath.Dir(path), &folder) != nil || folder.Uid != 0 || folder.Mode&0o022 != 0) {
		flags |= unix.O_NOFOLLOW
	}
	file, err := openWithoutWaiting(path, flags)
	if errors.Is(err, unix.ENXIO) || errors.Is(err, unix.EACCES) {
		if inherited := logs.Inherited(path); inherited != nil {
			return inherited, nil
		}
	}
	switch {
	case errors.Is(err, unix.ELOOP):
		err = errors.New("it is a link, in a folder that others than root can write to")
	case errors.Is(err, unix.ENXIO):
		err = errors.New("it is a socket, or a pipe that nothing reads")
	}
	return file, err
}

func openSecret(path string) (*os.File, error) { return openWithoutWaiting(path, unix.O_RDONLY) }

// openWithoutWaiting does not wait for the other end of a named pipe. Reads and writes on the file
// still block.
func openWithoutWaiting(path string, flags int) (*os.File, error) {
	fd, err := unix.Open(path, flags|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0o640)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, false) // It fails only for a bad descriptor.
	return os.NewFile(uintptr(fd), path), nil
}

func (ownFiles) Syslog() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: "/dev/log"}); err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("nothing listens on /dev/log: %w", err)
	}
	return os.NewFile(uintptr(fd), "/dev/log"), nil
}

// attach turns the result of an open into a reply that carries the descriptor.
func attach(file *os.File, err error) (answer wire.File, _ error) {
	if err != nil {
		return answer, cli.Cause(err)
	}
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	answer.FDs = []int{fd}
	return answer, err
}
