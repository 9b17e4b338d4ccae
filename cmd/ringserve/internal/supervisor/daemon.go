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

// Go cannot fork, so --daemon runs the program again in a new session. The parent relays the child's
// error output, and exits once the child serves or has failed.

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
	childOutput, _ := io.ReadAll(output)
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		_, _ = os.Stderr.Write(childOutput)
		return nil
	}
	_ = command.Wait()
	if len(childOutput) == 0 {
		return fmt.Errorf("--daemon: the server ended at once, with %v", command.ProcessState)
	}
	return errors.New(strings.TrimPrefix(strings.TrimSpace(string(childOutput)), "ringserve: "))
}

// releaseParent tells the parent that the daemon serves, and closes the pipe that the parent reads.
func releaseParent() {
	_, _ = unix.Write(readyFD, []byte{1})
	_ = unix.Close(readyFD)
	_ = unix.Dup3(unix.Stdout, unix.Stderr, 0) // A daemon's standard output is /dev/null.
}

// childStderr returns the standard error for serving processes. They must not inherit the pipe to a
// daemon's parent, or the parent would never see it close.
func childStderr() *os.File {
	if detached() {
		return os.Stdout
	}
	return os.Stderr
}
