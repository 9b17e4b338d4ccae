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
)

const (
	// maxProcesses bounds the serving processes, including those that only finish downloads. Each has
	// its own buffer pool.
	maxProcesses = 64

	startTimeout = time.Minute
)

var errStopping = errors.New("the server is stopping")

// A change describes why and how to start a serving process.
type change struct {
	program *os.File
	config  []byte        // If it is nil, the configuration file is read.
	inPlace bool          // The current process stays if only limits differ.
	restart bool          // The operator did not ask for it, so limits and secrets are kept.
	renewal bool          // With restart: the current process is out of date, and has not crashed.
	backOff time.Duration // The delay that preceded this restart.
}

func (c change) startReason() wire.StartReason {
	if c.restart {
		return wire.Restart
	}
	return wire.Requested
}

func (s *supervisor) reload() (string, error) {
	var failures []string
	outcome, err := s.applyChange("reload", wire.Reloads, func() (wire.Banner, error) {
		// Logs are reopened first, so that a mistake in the configuration cannot stop log rotation.
		s.errorLog.Reopen()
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
	return s.applyChange("upgrade", wire.Upgrades, func() (wire.Banner, error) {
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

// applyChange runs a reload or an upgrade, reports it to the log and to systemd, and returns the
// outcome.
func (s *supervisor) applyChange(what, event string, try func() (wire.Banner, error)) (string, error) {
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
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
		s.out.Printf("%s", banner)
	}
	version, _, _ := strings.Cut(string(banner), "\n")
	s.log.Info(strings.TrimSuffix(outcome+": "+version, ": "))
	notify(daemon.SdNotifyReady + "\nSTATUS=")
	return strings.TrimSpace(outcome + "\n" + warnings + string(banner)), nil
}

// replace starts a new serving process and makes it the current one. It returns no banner if the
// current process stays. If it fails, nothing has changed.
func (s *supervisor) replace(c change) (banner wire.Banner, err error) {
	ctx, cancel := context.WithTimeout(s.stopped, startTimeout)
	defer cancel()
	next, err := s.spawn(c.program)
	if err != nil {
		return "", err
	}
	defer func() {
		if banner == "" {
			err = next.abortStart(err)
		}
	}()
	plan, err := wire.Prepare.Call(ctx, next.link, wire.PrepareRequest{
		KeepsFrequencies: true,

		Config: c.config, Previous: s.plan.Config, Activated: s.listeners.activatedRoles(),
		Reason: c.startReason(), Renewal: c.renewal, Places: s.plan.Places, Folder: wire.Path(s.folder),
	})
	if err != nil {
		return "", err
	}

	s.mu.Lock()
	old, before, running := s.current, s.plan, len(s.processes)
	if c.restart {
		plan.Limits = s.limits // Limits from "ctl set" last until a reload.
	}
	s.mu.Unlock()
	for _, flag := range slices.Sorted(maps.Keys(before.Fixed)) {
		if plan.Fixed[flag] != before.Fixed[flag] {
			return "", fmt.Errorf("%s cannot change while the server runs; change it back, or restart", flag)
		}
	}
	switch {
	case c.inPlace && old != nil && plan.Identity == before.Identity:
		s.applyPlan(plan, false)
		s.logWarnings(plan)
		return "", nil
	case running >= maxProcesses:
		return "", fmt.Errorf("%d serving processes are still finishing downloads; wait, or kick those", running)
	}
	next.restarted, next.backOff = c.restart, c.backOff
	return s.promote(ctx, next, old, plan)
}

// promote passes the listeners to next, starts it, and makes it the current process.
func (s *supervisor) promote(ctx context.Context, next, old *process, plan wire.Plan) (wire.Banner, error) {
	chosen, err := s.listeners.choose(plan.Addresses)
	if err != nil {
		return "", err
	}
	request := wire.StartRequest{Limits: plan.Limits}
	request.FDs, request.Roles = chosen.descriptors()
	next.limits, next.hasAdmin = plan.Limits, slices.Contains(request.Roles, wire.Admin)
	s.mu.Lock()
	next.plan = plan
	if next.restarted {
		request.Kept = s.storedSecrets
	}
	s.mu.Unlock()
	banner, err := wire.Start.Call(ctx, next.link, request)
	if err != nil {
		s.listeners.closeUnused(chosen)
		return "", err
	}
	s.fallback.use(chosen)
	s.listeners.keep(chosen)
	s.errorLog.SwitchTo(plan.ErrorLog)

	s.handOver(next, old)
	s.applyPlan(plan, next.restarted)
	return cmp.Or(banner, "serving"), nil
}

// applyPlan makes plan the current one. A restart sets keepLimits, because "ctl set" may have changed
// the limits meanwhile.
func (s *supervisor) applyPlan(plan wire.Plan, keepLimits bool) {
	s.mu.Lock()
	s.plan = plan
	if !keepLimits {
		s.limits = plan.Limits
	}
	s.mu.Unlock()
	s.divideLimits()
	s.wakeWatch()
}
