package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

const (
	// maxProcesses bounds those that still finish downloads, each with its own pool.
	maxProcesses = 64

	maxStandings  = 1 << 20
	startPatience = time.Minute

	// A restart waits twice as long as the one before, unless that process was steady.
	firstBackOff = 100 * time.Millisecond
	lastBackOff  = 30 * time.Second
	steady       = 30 * time.Second
)

var errStopping = errors.New("the server is stopping")

// A change is a reason to start a serving process.
type change struct {
	program *os.File
	config  []byte        // Nil to read the file.
	inPlace bool          // The current process will do, if only limits differ.
	restart bool          // The operator did not ask for it, so limits and secrets are kept.
	renewal bool          // With restart: the current process is out of date, and has not crashed.
	backOff time.Duration // If the last one crashed, how long this one waited.
}

func (c change) occasion() wire.Occasion {
	if c.restart {
		return wire.Restart
	}
	return wire.Requested
}

func (s *supervisor) reload() (string, error) {
	var failures []string
	outcome, err := s.attempt("reload", wire.Reloads, func() (wire.Banner, error) {
		// First, and whatever comes of the rest: a mistake in the file must not stop rotation.
		s.journal.Reopen()
		if answers := askEach(s.all(), wire.Reopen, link.None{}); len(answers) > 0 {
			failures = answers[len(answers)-1]
		}
		banner, err := s.replace(change{program: s.program, inPlace: true})
		if banner != "" {
			failures = nil // The new process has opened all that it needs.
		}
		return banner, err
	})
	if err == nil && len(failures) > 0 {
		err = fmt.Errorf("reload done only in part, and the old files stay in use: %s", strings.Join(failures, "; "))
	}
	return outcome, err
}

func (s *supervisor) upgrade() (string, error) {
	return s.attempt("upgrade", wire.Upgrades, func() (wire.Banner, error) {
		program, err := openProgram(s.path)
		if err != nil {
			return "", err
		}
		banner, err := s.replace(change{program: program})
		if err == nil {
			s.program, program = program, s.program
		}
		_ = program.Close()
		return banner, err
	})
}

// attempt makes a change that the operator asked for, and says what came of it.
func (s *supervisor) attempt(what, event string, try func() (wire.Banner, error)) (string, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.stopped.Err() != nil {
		return "", errStopping
	}
	notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
	banner, err := try()
	if err != nil {
		s.count(wire.Refusals)
		s.log.Error(what+" refused; serving goes on as before", "reason", cli.OneLine(err))
		notify(daemon.SdNotifyReady + "\nSTATUS=" + what + " refused: " + cli.OneLine(err))
		return "", fmt.Errorf("%s refused: %w", what, err)
	}
	s.count(event)
	warnings := s.printWarnings()
	outcome := what + " done, in the same serving process"
	if banner != "" {
		outcome = what + " done, in a new serving process"
		s.out.Say("%s", banner)
	}
	version, _, _ := strings.Cut(string(banner), "\n")
	s.log.Info(strings.TrimSuffix(outcome+": "+version, ": "))
	notify(daemon.SdNotifyReady + "\nSTATUS=")
	return strings.TrimSpace(outcome + "\n" + warnings + string(banner)), nil
}

// restart tries, ever more slowly, until some process serves again. It uses the
// configuration that last worked: the file may be in the middle of an edit.
func (s *supervisor) restart(wait time.Duration) {
	for ; ; wait = min(2*wait, lastBackOff) {
		select {
		case <-s.stopped.Done():
			return
		case <-time.After(wait):
		}
		s.changing.Lock()
		s.mu.Lock()
		needed, config := s.current == nil, s.plan.Config
		s.mu.Unlock()
		var err error
		if needed {
			_, err = s.replace(change{program: s.program, config: config, restart: true, backOff: wait})
		}
		s.changing.Unlock()
		if err == nil {
			return
		}
		s.log.Error("cannot restart the serving process; will keep trying", "reason", cli.OneLine(err))
	}
}

// replace returns no banner if the current process stays. If it fails, nothing has changed.
func (s *supervisor) replace(c change) (banner wire.Banner, err error) {
	ctx, cancel := context.WithTimeout(s.stopped, startPatience)
	defer cancel()
	next, err := s.spawn(c.program)
	if err != nil {
		return "", err
	}
	defer func() {
		if banner == "" {
			err = next.dismiss(err)
		}
	}()
	plan, err := wire.Prepare.Call(ctx, next.link, wire.Circumstances{
		Config: c.config, Previous: s.plan.Config, Activated: s.listeners.activatedRoles(),
		Occasion: c.occasion(), Renewal: c.renewal, Places: s.plan.Places, Folder: wire.Path(s.folder),
	})
	if err != nil {
		return "", err
	}

	s.mu.Lock()
	old, before, running := s.current, s.plan, len(s.processes)
	if c.restart {
		plan.Limits = s.limits // What "ctl set" did lasts until a reload.
	}
	s.mu.Unlock()
	for _, flag := range slices.Sorted(maps.Keys(before.Lasting)) {
		if plan.Lasting[flag] != before.Lasting[flag] {
			return "", fmt.Errorf("%s cannot change while the server runs; change it back, or restart", flag)
		}
	}
	switch {
	case c.inPlace && old != nil && plan.Identity == before.Identity:
		s.settle(plan, false)
		s.logWarnings(plan)
		return "", nil
	case running >= maxProcesses:
		return "", fmt.Errorf("%d serving processes are still finishing downloads; wait, or kick those", running)
	}
	next.restarted, next.backOff = c.restart, c.backOff
	return s.promote(ctx, next, old, plan)
}

func (s *supervisor) promote(ctx context.Context, next, old *process, plan wire.Plan) (wire.Banner, error) {
	chosen, err := s.listeners.choose(plan.Addresses)
	if err != nil {
		return "", err
	}
	inheritance := wire.Inheritance{Limits: plan.Limits}
	inheritance.FDs, inheritance.Roles = chosen.passed()
	next.limits, next.hasAdmin = plan.Limits, slices.Contains(inheritance.Roles, wire.Admin)
	s.mu.Lock()
	next.plan = plan
	if next.restarted {
		inheritance.Kept = s.kept
	}
	s.mu.Unlock()
	banner, err := wire.Start.Call(ctx, next.link, inheritance)
	if err != nil {
		s.listeners.abandon(chosen)
		return "", err
	}
	s.fallback.use(chosen)
	s.listeners.keep(chosen)
	s.journal.Direct(plan.ErrorLog)

	s.succeed(next, old)
	s.settle(plan, next.restarted)
	return cmp.Or(banner, "serving"), nil
}

// succeed lets next accept only once old has stopped, and has handed over. Clients wait
// in the listeners' queues for that moment, and none gets past a ban or a quota.
func (s *supervisor) succeed(next, old *process) {
	s.steering.Lock() // So that no ban is made meanwhile.
	defer s.steering.Unlock()
	s.mu.Lock()
	s.generation++
	next.generation, next.began = s.generation, time.Now()
	s.current, s.kept, s.processes = next, next.kept, append(s.processes, next)
	estate := wire.Estate{Bans: s.bans.list(), Standings: s.standings}
	s.standings = nil
	s.mu.Unlock()
	go s.mourn(next)
	if old != nil {
		standings, err := ask(old, wire.Retire, link.None{})
		if err != nil && !errors.Is(err, link.ErrClosed) {
			s.log.Warn("the old serving process has not yet stopped accepting", "pid", old.pid(), "error", err)
		}
		estate.Standings = append(estate.Standings, standings...)
	}
	_, _ = ask(next, wire.Succeed, estate) // If it has died, mourn sees to that.
	if next.hasAdmin {
		go s.heartbeat(next)
	}
}

// bequeath passes on what a process that is no longer current has learnt of its clients.
func (s *supervisor) bequeath(standings []control.Standing) (link.None, error) {
	s.mu.Lock()
	heir := s.current
	if heir == nil && len(s.standings) < maxStandings {
		s.standings = append(s.standings, standings...)
	}
	s.mu.Unlock()
	if heir == nil {
		return link.None{}, nil
	}
	return ask(heir, wire.Adopt, standings)
}

// settle can keep the limits, since "ctl set" may have changed them during a restart.
func (s *supervisor) settle(plan wire.Plan, keepLimits bool) {
	s.mu.Lock()
	s.plan = plan
	if !keepLimits {
		s.limits = plan.Limits
	}
	s.mu.Unlock()
	s.divideLimits()
	s.wakeWatch()
}

// mourn waits for a process that has served to end.
func (s *supervisor) mourn(p *process) {
	<-p.ended
	s.mu.Lock()
	s.processes = slices.DeleteFunc(s.processes, func(other *process) bool { return other == p })
	s.counters.Add(p.counters)
	left := p.left
	s.mu.Unlock()
	if !left && s.stopped.Err() == nil {
		s.count(wire.Crashes)
		s.log.Error("a serving process crashed", "pid", p.pid(), "status", p.command.ProcessState.String())
	}
	s.vacate(p)
	s.divideLimits()
	close(p.mourned)
}

// vacate arranges a successor, if p is the current process.
func (s *supervisor) vacate(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != p {
		return
	}
	s.current = nil
	go s.restart(p.nextBackOff())
}
