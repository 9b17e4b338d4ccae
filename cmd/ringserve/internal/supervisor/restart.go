package supervisor

import (
	"slices"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	// The delay before a restart doubles each time, unless the last process ran for stableUptime.
	minBackOff   = 100 * time.Millisecond
	maxBackOff   = 30 * time.Second
	stableUptime = 30 * time.Second
)

// waitForExit waits for a serving process to exit, adds its counters to the totals, and restarts it if
// it was the current one.
func (s *supervisor) waitForExit(p *process) {
	<-p.ended
	s.mu.Lock()
	s.processes = slices.DeleteFunc(s.processes, func(other *process) bool { return other == p })
	s.counters.Add(p.counters)
	reportedExit := p.reportedExit
	s.mu.Unlock()
	if !reportedExit && s.stopped.Err() == nil {
		s.count(wire.Crashes)
		s.log.Error("a serving process crashed", "pid", p.pid(), "status", p.command.ProcessState.String())
	}
	s.restartIfCurrent(p)
	s.divideLimits()
	close(p.exitHandled)
}

// restartIfCurrent schedules a restart if p is the current process.
func (s *supervisor) restartIfCurrent(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != p {
		return
	}
	s.current = nil
	go s.restart(p.nextBackOff())
}

// restart starts serving processes, with exponential back-off, until one serves. It uses the last
// configuration that worked, because the file may be in the middle of an edit.
func (s *supervisor) restart(wait time.Duration) {
	for ; ; wait = min(2*wait, maxBackOff) {
		select {
		case <-s.stopped.Done():
			return
		case <-time.After(wait):
		}
		s.changeMu.Lock()
		s.mu.Lock()
		needed, config := s.current == nil, s.plan.Config
		s.mu.Unlock()
		var err error
		if needed {
			_, err = s.replace(change{program: s.program, config: config, restart: true, backOff: wait})
		}
		s.changeMu.Unlock()
		if err == nil {
			return
		}
		s.log.Error("cannot restart the serving process; will keep trying", "reason", cli.OneLine(err))
	}
}

// nextBackOff is how long to wait before starting p's successor. The caller holds the supervisor's mu.
func (p *process) nextBackOff() time.Duration {
	if time.Since(p.began) >= stableUptime {
		return minBackOff
	}
	return min(max(2*p.backOff, minBackOff), maxBackOff)
}
