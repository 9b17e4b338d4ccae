package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

// maxPIDFile is far above the length of a process id and its line break.
const maxPIDFile = 32

var errNotPIDFile = errors.New("it holds something other than a process id")

// isPIDFile reports whether a file's text may be overwritten: it is a process id, or blank.
func isPIDFile(text []byte) bool {
	return len(text) <= maxPIDFile && len(bytes.Trim(bytes.TrimSpace(text), "0123456789")) == 0
}

// claimPIDFile writes the pid file and holds a lock on it until the process exits. The lock
// distinguishes a running server's file from one that a crash left behind.
func claimPIDFile(path string) (remove func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return nil, fmt.Errorf("--pid-file: cannot open %s: %w; name a file in a folder that this user can write to", path, cli.Cause(err))
	}
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	text, _ := io.ReadAll(io.LimitReader(file, maxPIDFile+1))
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		err = fmt.Errorf("it belongs to process %s, which is running; stop that, or name another file", bytes.TrimSpace(text))
	case !isPIDFile(text):
		err = fmt.Errorf("%w; name another file", errNotPIDFile)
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
	text, err := cli.ReadAll(path, maxPIDFile)
	if info.Size() > maxPIDFile || !isPIDFile(text) {
		return errNotPIDFile
	}
	if err != nil {
		return err
	}
	return cli.CheckWritable(path)
}
