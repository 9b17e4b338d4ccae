package supervisor

import (
	"errors"
	"fmt"
	"maps"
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

// A process is a serving one. It exits when its link closes, so none outlives the supervisor.
type process struct {
	command   *exec.Cmd
	link      *link.Link
	ended     chan struct{}
	mourned   chan struct{} // Closed once the supervisor has accounted for its end.
	backOff   time.Duration
	restarted bool
	hasAdmin  bool
	overdue   atomic.Int32   // Polls that it has failed to answer in time, and has not answered since.
	finished  chan struct{}  // Closed a while after its farewell, in case a hung file system keeps it from exiting.
	limits    control.Limits // As last sent. The supervisor's steering guards them.

	// The supervisor's mu guards these.
	plan       wire.Plan
	kept       []wire.Secret
	generation int
	began      time.Time
	counters   control.Counters // As last heard.
	left       bool             // It said farewell.
}

func (p *process) pid() int { return p.command.Process.Pid }

// nextBackOff is how long to wait before starting p's successor. The caller holds the supervisor's mu.
func (p *process) nextBackOff() time.Duration {
	if time.Since(p.began) >= steady {
		return firstBackOff
	}
	return min(max(2*p.backOff, firstBackOff), lastBackOff)
}

// findProgram returns the name that the program was started by, which may be a link
// that an upgrade swaps, and the running program itself, which reloads and restarts keep to.
func findProgram() (path string, running *os.File, err error) {
	if running, err = openProgram("/proc/self/exe"); err != nil {
		return "", nil, err
	}
	if path, err = exec.LookPath(os.Args[0]); err == nil {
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
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, cannotSpawn(err)
	}
	theirs := os.NewFile(uintptr(ends[1]), "link")
	defer theirs.Close()
	ours, err := link.Socket(os.NewFile(uintptr(ends[0]), "link"))
	if err != nil {
		return nil, cannotSpawn(err)
	}
	p := &process{counters: control.Counters{}, ended: make(chan struct{}), mourned: make(chan struct{}), finished: make(chan struct{}), command: &exec.Cmd{
		Path: fmt.Sprint("/proc/self/fd/", wire.ProgramFD), Args: append([]string{wire.ServingName}, os.Args[1:]...),
		Env:    slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NOTIFY_SOCKET=") }),
		Stdout: os.Stdout, Stderr: childErrors(), ExtraFiles: []*os.File{theirs, program},
	}}
	reaped, err := s.reaper.start(p.command)
	if err != nil {
		_ = ours.Close()
		return nil, cannotSpawn(err)
	}
	p.link = link.New(ours, s.handlersFor(p))
	go func() {
		_ = p.command.Wait() // ProcessState says it all.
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

// dismiss ends a process that never served, and improves on the reason if it died.
func (p *process) dismiss(reason error) error {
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

func (s *supervisor) handlersFor(p *process) link.Handlers {
	planned := func(list func(*wire.Plan) []wire.Path, open func(string) (*os.File, error)) func(wire.Path) (wire.File, error) {
		return func(path wire.Path) (wire.File, error) {
			s.mu.Lock()
			allowed := slices.Contains(list(&p.plan), path)
			s.mu.Unlock()
			if !allowed {
				return wire.File{}, errors.New("the configuration does not name it")
			}
			return attach(open(string(path)))
		}
	}
	handlers := link.Handlers{}
	wire.OpenLog.Handle(handlers, planned(func(plan *wire.Plan) []wire.Path { return plan.Logs }, ownFiles{}.Log))
	wire.OpenSecret.Handle(handlers, planned(func(plan *wire.Plan) []wire.Path { return plan.Secrets }, openSecret))
	wire.OpenSyslog.Handle(handlers, func(link.None) (wire.File, error) { return attach(ownFiles{}.Syslog()) })
	wire.Gather.Handle(handlers, s.gather)
	wire.Bequeath.Handle(handlers, s.bequeath)
	wire.Inspect.Handle(handlers, func(indexes []int) ([]wire.Finding, error) { return s.inspect(p, indexes) })
	wire.Renew.Handle(handlers, func(reason string) (link.None, error) { return link.None{}, s.renew(p, reason) })
	wire.Keep.Handle(handlers, func(secrets []wire.Secret) (link.None, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if p.kept = secrets; p == s.current {
			s.kept = secrets
		}
		return link.None{}, nil
	})
	wire.Resign.Handle(handlers, func(link.None) (link.None, error) {
		s.vacate(p)
		return link.None{}, nil
	})
	wire.Leave.Handle(handlers, func(farewell wire.Farewell) (link.None, error) {
		s.steering.Lock() // It must not exit before its answer to Retire is in.
		defer s.steering.Unlock()
		s.mu.Lock()
		defer s.mu.Unlock()
		if !p.left {
			time.AfterFunc(patience, func() { close(p.finished) })
		}
		p.left = true
		maps.Copy(p.counters, farewell.Counters)
		s.cutOff += farewell.CutOff
		return link.None{}, nil
	})
	return handlers
}
