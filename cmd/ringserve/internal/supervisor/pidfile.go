package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

// claimPIDFile writes the pid file and holds a lock on it until the process exits. The lock
// distinguishes a running server's file from one that a crash left behind.
func claimPIDFile(path string) (remove func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return nil, fmt.Errorf("--pid-file: cannot open %s: %w; name a file in a folder that this user can write to", path, cli.Cause(err))
	}
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	text, _ := io.ReadAll(io.LimitReader(file, 32))
	switch other := strings.TrimSpace(string(text)); {
	case errors.Is(err, unix.EWOULDBLOCK):
		err = fmt.Errorf("it belongs to process %s, which is running; stop that, or name another file", other)
	case strings.Trim(other, "0123456789") != "":
		err = errors.New("it holds something other than a process id; name another file")
	default:
		err = file.Truncate(0)
		if err == nil {
			_, err = file.WriteAt(fmt.Appendln(nil, os.Getpid()), 0)
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("--pid-file: cannot use %s: %w", path, cli.Cause(err))
	}
	return func() {
		_ = os.Remove(path)
		_ = file.Close()
	}, nil
}

func checkPIDFile(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return cli.CheckWritable(path)
	case !info.Mode().IsRegular():
		return errors.New("it is a link, or not a plain file")
	}
	const longest = 32
	text, err := cli.ReadAll(path, longest)
	if info.Size() > longest || strings.Trim(strings.TrimSpace(string(text)), "0123456789") != "" {
		return errors.New("it holds something other than a process id")
	}
	if err != nil {
		return err
	}
	return cli.CheckWritable(path)
}
