package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// A process is a serving process. It exits when its link closes, so it never outlives the supervisor.
type process struct {
	command     *exec.Cmd
	link        *link.Link
	ended       chan struct{}
	exitHandled chan struct{} // It is closed once waitForExit has handled the exit.
	backOff     time.Duration
	restarted   bool
	hasAdmin    bool
	overdue     atomic.Int32   // The number of polls that timed out and are still unanswered.
	exitOverdue chan struct{}  // It is closed callTimeout after the exit report, since a hung file system can block the exit.
	limits      control.Limits // The limits that were last sent. The supervisor's broadcastMu guards them.

	// The supervisor's mu guards these.
	plan          wire.Plan
	storedSecrets []wire.Secret
	generation    int
	began         time.Time
	counters      control.Counters // The latest values that the process reported.
	reportedExit  bool             // The process sent an ExitReport, so it did not crash.
}

func (p *process) pid() int { return p.command.Process.Pid }

// findProgram returns the path that the program was started by, and the running executable. An upgrade
// opens the path again, which may be a link that was swapped. Reloads and restarts use the running
// executable.
func findProgram() (path string, running *os.File, err error) {
	running, err = openProgram("/proc/self/exe")
	if err != nil {
		return "", nil, err
	}
	path, err = exec.LookPath(os.Args[0])
	if err == nil {
		own, _ := running.Stat()
		if named, _ := os.Stat(path); os.SameFile(named, own) {
			path, err = filepath.Abs(path)
			return path, running, err
		}
	}
	path, err = os.Executable()
	return path, running, err
}

func openProgram(path string) (*os.File, error) {
	program, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open the program %s: %w", path, cli.Cause(err))
	}
	return program, nil
}

func (s *supervisor) spawn(program *os.File) (*process, error) {
	ours, theirs, err := link.Pair()
	if err != nil {
		return nil, cannotSpawn(err)
	}
	defer theirs.Close()
	p := &process{counters: control.Counters{}, ended: make(chan struct{}), exitHandled: make(chan struct{}), exitOverdue: make(chan struct{}), command: &exec.Cmd{
		Path: fmt.Sprint("/proc/self/fd/", wire.ProgramFD), Args: append([]string{wire.ServingName}, os.Args[1:]...),
		Env:    slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NOTIFY_SOCKET=") }),
		Stdout: os.Stdout, Stderr: childStderr(), ExtraFiles: []*os.File{theirs, program},
	}}
	reaped, err := s.reaper.start(p.command)
	if err != nil {
		_ = ours.Close()
		return nil, cannotSpawn(err)
	}
	p.link = link.New(ours, s.handlersFor(p))
	go func() {
		_ = p.command.Wait() // The exit status is read from ProcessState.
		reaped()
		p.link.Close()
		close(p.ended)
	}()
	return p, nil
}

func cannotSpawn(err error) error {
	remedy := "check that the program is whole, executable and built for this machine"
	if errors.Is(err, unix.EMFILE) {
		remedy = "raise the limit with ulimit -n"
	}
	return fmt.Errorf("cannot start a serving process: %w; %s", cli.Cause(err), remedy)
}

// abortStart kills a process that never served, and returns reason. If the process has already died,
// it returns an error with the exit status instead.
func (p *process) abortStart(reason error) error {
	if errors.Is(reason, link.ErrClosed) {
		select {
		case <-p.ended:
			state, remedy := p.command.ProcessState, ""
			if state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGSYS {
				remedy = "; a seccomp filter kills it, so allow io_uring and Landlock there, or use --engine epoll and --no-sandbox"
			}
			return fmt.Errorf("the new serving process ended at once, with %v%s", state, remedy)
		case <-time.After(time.Second):
		}
	}
	_ = p.command.Process.Kill()
	return reason
}
