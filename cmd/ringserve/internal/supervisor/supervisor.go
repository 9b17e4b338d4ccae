// Package supervisor is the process that the user starts. It holds the listeners, keeps
// its process id for good, and never parses what a client sends. Serving processes do that,
// and confine themselves in ways that cannot be undone: so a change that needs other
// paths, a new binary, or a crash, starts another on the same listeners.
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
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// patience bounds an ordinary call, so that a process that hangs holds up nothing for long.
const patience = 5 * time.Second

type supervisor struct {
	started  time.Time
	path     string // Where an upgrade finds the program.
	folder   string // The name of the current folder at the start.
	reaper   *reaper
	fallback fallbackAdmin
	out      *console.Console
	log      *slog.Logger
	journal  *logs.Journal
	stopped  context.Context // It ends at the first signal to stop.

	// changing is held for a start, a reload, an upgrade or a restart.
	changing  sync.Mutex
	program   *os.File
	listeners listeners

	// steering is held while limits or bans are worked out and sent, so that they arrive in order.
	steering sync.Mutex

	mu         sync.Mutex
	processes  []*process // Those that have begun to serve and not ended, oldest first.
	current    *process   // Nil between a crash and the restart.
	plan       wire.Plan
	generation int
	limits     control.Limits
	bans       banTable
	standings  []control.Standing // Handed over while no process was current.
	kept       []wire.Secret
	counters   control.Counters // Its own, and those of processes that have ended.
	history    []wire.Sample
	cutOff     int

	changed chan struct{} // Wakes watch.
}

// Run returns when the server has stopped. Of the flags it reads only --daemon,
// --pid-file and --control, and only now.
func Run(options cli.Process, invocation *cli.Invocation) error {
	if options.Daemon && !detached() {
		return detach()
	}
	stop, reload, upgrade := make(chan os.Signal, 2), make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(reload, syscall.SIGHUP)
	signal.Notify(upgrade, syscall.SIGUSR2)
	// Go dies of a closed standard output unless SIGPIPE is asked for. Ignoring
	// it would also do, but child processes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &supervisor{started: time.Now(), counters: control.Counters{}, changed: make(chan struct{}, 1), out: console.New(os.Stderr)}
	s.bans = banTable{}
	defer s.out.Flush()
	s.reaper = newReaper()
	s.folder, _ = os.Getwd() // Without a name, the folder cannot be found again once it is replaced.
	s.journal = logs.NewJournal(ownFiles{})
	defer s.journal.Close()
	s.log = s.journal.Logger
	var halt context.CancelFunc
	s.stopped, halt = context.WithCancel(context.Background())
	defer halt()
	go func() {
		<-stop
		halt()
	}()

	release, err := s.begin(options, invocation.ConfigText()) // The file may have been a pipe.
	defer release()
	if err != nil && s.stopped.Err() == nil {
		return invocation.Locate(err)
	}
	go s.watch()
	go s.obey(reload, s.reload)
	go s.obey(upgrade, s.upgrade)
	<-s.stopped.Done()
	s.stop(stop)
	return nil
}

// begin returns what removes its files, even if it fails.
func (s *supervisor) begin(options cli.Process, config []byte) (release func(), err error) {
	undo := []func(){func() { s.fallback.use(nil) }, s.listeners.close}
	release = func() {
		for _, f := range undo {
			f()
		}
	}
	if s.path, s.program, err = findProgram(); err != nil {
		return release, err
	}
	if err = s.listeners.activate(); err != nil {
		return release, err
	}
	if options.PIDFile != "" {
		remove, err := claimPIDFile(options.PIDFile)
		if err != nil {
			return release, err
		}
		undo = append(undo, remove)
	}
	s.changing.Lock()
	defer s.changing.Unlock()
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
	s.out.Say("%s", banner)
	if options.Daemon {
		s.out.Flush()
		releaseStarter()
	}
	notify(daemon.SdNotifyReady)
	return release, nil
}

func (s *supervisor) obey(signals <-chan os.Signal, act func() (string, error)) {
	for range signals {
		_, _ = act() // It has logged the outcome.
	}
}

// notify tells systemd, if that asked to be told.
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

// ask makes one call, with the usual patience.
func ask[Q, A any](p *process, method link.Method[Q, A], question Q) (A, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return method.Call(ctx, p.link, question)
}

// askEach asks processes all at once. One that has just ended or hangs gives the zero answer.
func askEach[Q, A any](processes []*process, method link.Method[Q, A], question Q) []A {
	answers := make([]A, len(processes))
	var asking sync.WaitGroup
	for i, p := range processes {
		asking.Go(func() { answers[i], _ = ask(p, method, question) })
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
