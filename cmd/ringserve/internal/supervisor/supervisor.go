// Package supervisor is the process that the user starts, like nginx's master process. It holds the
// listeners, keeps its process id until the server stops, and never parses what a client sends.
// Serving processes do that, inside a sandbox that cannot be widened. So a change of paths, a new
// binary or a crash starts a new serving process on the same listeners.
package supervisor

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/console"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/footprint"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// callTimeout bounds an ordinary call, so that a hung process cannot block the supervisor for long.
// Only tests change it.
var callTimeout = 5 * time.Second

type supervisor struct {
	started  time.Time
	path     string // Where an upgrade finds the program.
	folder   string // The name of the current folder at the start.
	reaper   *reaper
	fallback fallbackAdmin
	out      *console.Console
	log      *slog.Logger
	errorLog *logs.Switchable
	stopped  context.Context // It is cancelled by the first SIGTERM or SIGINT.

	// changeMu is held for a start, a reload, an upgrade or a restart.
	changeMu  sync.Mutex
	program   *os.File
	listeners listeners

	// broadcastMu is held while limits or bans are computed and sent, so that they arrive in order.
	broadcastMu sync.Mutex

	mu            sync.Mutex
	processes     []*process // The processes that have begun to serve and not exited, oldest first.
	current       *process   // Nil between a crash and the restart.
	plan          wire.Plan
	generation    int
	limits        control.Limits
	bans          banTable
	pendingUsage  []control.ClientUsage // Usage that arrived while no process was current.
	storedSecrets []wire.Secret
	counters      control.Counters // The supervisor's own counters, plus those of processes that have exited.
	history       []wire.Sample
	cutOff        int // The downloads that the drain timeout has ended.

	changed chan struct{} // A send wakes the watch goroutine.
}

// Run starts the server and returns when it has stopped. The only flags that it reads are --daemon,
// --pid-file and --control, and it reads them once.
func Run(options cli.Process, invocation *cli.Invocation) error {
	if options.Daemon && !detached() {
		return detach()
	}
	stop, reload, upgrade := make(chan os.Signal, 2), make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(reload, syscall.SIGHUP)
	signal.Notify(upgrade, syscall.SIGUSR2)
	// A Go program exits on writing to a closed standard output unless it handles SIGPIPE. Ignoring
	// the signal would also work, but child processes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &supervisor{started: time.Now(), counters: control.Counters{}, bans: banTable{}, changed: make(chan struct{}, 1), out: console.New(os.Stderr)}
	defer s.out.Flush()
	s.reaper = newReaper()
	s.folder, _ = os.Getwd() // Without a name, the folder cannot be found again once it is replaced.
	s.errorLog = logs.NewSwitchable(ownFiles{})
	defer s.errorLog.Close()
	s.log = s.errorLog.Logger
	var cancel context.CancelFunc
	s.stopped, cancel = context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-stop
		cancel()
	}()

	release, err := s.start(options, invocation.ConfigText()) // The file may be a pipe, which can be read only once.
	defer release()
	if err != nil && s.stopped.Err() == nil {
		return invocation.Locate(err)
	}
	footprint.Find().Trim()
	go s.watch()
	go s.onSignal(reload, s.reload)
	go s.onSignal(upgrade, s.upgrade)
	<-s.stopped.Done()
	s.stop(stop)
	return nil
}

// start opens the pid file and the control socket, and starts the first serving process. The caller
// must call release, even after an error.
func (s *supervisor) start(options cli.Process, config []byte) (release func(), err error) {
	undo := []func(){func() { s.fallback.use(nil) }, s.listeners.close}
	release = func() {
		for _, f := range undo {
			f()
		}
	}
	s.path, s.program, err = findProgram()
	if err != nil {
		return release, err
	}
	if err := s.listeners.activate(); err != nil {
		return release, err
	}
	if options.PIDFile != "" {
		remove, err := claimPIDFile(options.PIDFile)
		if err != nil {
			return release, err
		}
		undo = append(undo, remove)
	}
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	if options.Control != "" {
		remove, err := s.serveControl(options.Control)
		if err != nil {
			return release, err
		}
		undo = append(undo, remove)
	}
	banner, err := s.replace(change{program: s.program, config: config})
	if err != nil {
		return release, err
	}
	s.printWarnings()
	s.out.Printf("%s", banner)
	if options.Daemon {
		s.out.Flush()
		releaseParent()
	}
	notify(daemon.SdNotifyReady)
	return release, nil
}

func (s *supervisor) onSignal(signals <-chan os.Signal, act func() (string, error)) {
	for range signals {
		_, _ = act() // The action logs its own outcome.
	}
}

// notify sends a state to systemd. It does nothing unless NOTIFY_SOCKET is set.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

func (s *supervisor) all() []*process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.processes)
}

func (s *supervisor) count(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counters[event]++
}

// ask makes one call to p, and waits at most callTimeout.
func ask[Q, A any](p *process, method link.Method[Q, A], request Q) (A, error) {
	return method.CallWithin(callTimeout, p.link, request)
}

// askEach calls the processes concurrently. The answer of one that has exited or hangs is the zero
// value.
func askEach[Q, A any](processes []*process, method link.Method[Q, A], request Q) []A {
	answers := make([]A, len(processes))
	var asking sync.WaitGroup
	for i, p := range processes {
		asking.Go(func() { answers[i], _ = ask(p, method, request) })
	}
	asking.Wait()
	return answers
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}
