package cgi

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A program is a running CGI process. Its caller closes the two pipes.
type program struct {
	stdout, stderr *pipe
	ended          chan struct{}    // It is closed once the process has ended, and its group has been killed.
	state          *os.ProcessState // It is set before ended is closed.
}

// start runs a file until it exits or ctx ends.
func start(ctx context.Context, file string, env []string, stdin *os.File) (*program, error) {
	stdout, out, err := newPipe()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	stderr, errs, err := newPipe()
	if err != nil {
		stdout.Close()
		return nil, err
	}
	defer errs.Close()

	cmd := exec.CommandContext(ctx, file)
	cmd.Dir, cmd.Env = filepath.Dir(file), env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, out, errs
	// In a new session the program cannot leave its process group, and has no terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}

	p := &program{stdout: stdout, stderr: stderr, ended: make(chan struct{})}
	started := make(chan error)
	go p.startAndWait(cmd, started)
	if err := <-started; err != nil {
		stdout.Close()
		stderr.Close()
		return nil, err
	}
	return p, nil
}

// startAndWait starts the program, waits for it and kills its group, all on one thread. Pdeathsig is
// sent when the thread that forked ends. Also, where Landlock confined each thread separately, no other
// thread may signal the program.
func (p *program) startAndWait(cmd *exec.Cmd, started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cancelled := make(chan struct{})
	cmd.Cancel = func() error {
		close(cancelled)
		return nil
	}
	err := cmd.Start()
	started <- err
	if err != nil {
		return
	}
	pid := cmd.Process.Pid
	defer killGroupOnCrash(pid)()
	exited := make(chan struct{})
	go func() {
		awaitExit(pid)
		close(exited)
	}()
	select {
	case <-cancelled:
	case <-exited:
	}
	_ = unix.Kill(-pid, unix.SIGKILL)
	<-exited
	_ = cmd.Wait() // ProcessState holds the result.
	p.state = cmd.ProcessState
	p.stdout.finish()
	p.stderr.finish()
	close(p.ended)
}

// awaitExit leaves the process unreaped, so that its ID cannot be reused for another group.
func awaitExit(pid int) {
	for errors.Is(unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}

// killGroupOnCrash has the kernel kill a whole group if the server crashes, which Pdeathsig does
// only for the leader. When either end of a pipe closes, the other signals its owner.
func killGroupOnCrash(group int) (release func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, _ = unix.FcntlInt(uintptr(end), setting[0], setting[1]) // If this fails, Pdeathsig still kills the leader.
		}
	}
	return func() {
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
}
