package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Go cannot fork, so --daemon runs the program again in a session of its own. The
// starter passes on what that prints, and returns once it serves or has failed.

const (
	detachedVariable = "_RINGSERVE_DETACHED"
	readyFD          = 3
)

var detached = sync.OnceValue(func() bool {
	if os.Getenv(detachedVariable) == "" {
		return false
	}
	_ = os.Unsetenv(detachedVariable)
	unix.CloseOnExec(readyFD)
	return true
})

func detach() error {
	path, program, err := findProgram()
	if err != nil {
		return err
	}
	defer program.Close()
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	command := exec.Command(path, os.Args[1:]...)
	command.Env = append(os.Environ(), detachedVariable+"=1")
	command.ExtraFiles, command.SysProcAttr = []*os.File{readyEnd}, &syscall.SysProcAttr{Setsid: true}
	output, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("--daemon: %w", err)
	}
	_ = readyEnd.Close()
	said, _ := io.ReadAll(output)
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		_, _ = os.Stderr.Write(said)
		return nil
	}
	if _ = command.Wait(); len(said) == 0 {
		return fmt.Errorf("--daemon: the server ended at once, with %v", command.ProcessState)
	}
	return errors.New(strings.TrimPrefix(strings.TrimSpace(string(said)), "ringserve: "))
}

// releaseStarter tells it that the daemon serves, and lets go of its terminal.
func releaseStarter() {
	_, _ = unix.Write(readyFD, []byte{1})
	_ = unix.Close(readyFD)
	_ = unix.Dup3(unix.Stdout, unix.Stderr, 0) // That is /dev/null.
}

// childErrors keeps the starter's pipe from serving processes, or it would never close.
func childErrors() *os.File {
	if detached() {
		return os.Stdout
	}
	return os.Stderr
}
