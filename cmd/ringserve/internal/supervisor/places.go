package supervisor

import (
	"errors"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// inspect looks only at what p's plan names. It holds no lock meanwhile, since a file
// system may hang.
func (s *supervisor) inspect(p *process, indexes []int) ([]wire.Finding, error) {
	s.mu.Lock()
	planned := p.plan.Places
	s.mu.Unlock()
	var findings []wire.Finding
	for _, i := range indexes {
		if i < 0 || i >= len(planned) {
			return nil, errors.New("the configuration does not name it")
		}
		findings = append(findings, places.Inspect(planned[i]))
	}
	return findings, nil
}

// renew replaces p, which is out of date, as a restart would. But p serves until the new
// process does, and then finishes its downloads.
func (s *supervisor) renew(p *process, reason string) error {
	s.mu.Lock()
	wait := p.nextBackOff() // A path that never stops changing must not start processes at full speed.
	s.mu.Unlock()
	select {
	case <-s.stopped.Done():
	case <-time.After(wait):
	}
	s.changeMu.Lock()
	defer s.changeMu.Unlock()
	s.mu.Lock()
	current, config := s.current, s.plan.Config
	s.mu.Unlock()
	if current != p || s.stopped.Err() != nil {
		return nil
	}
	if _, err := s.replace(change{program: s.program, config: config, restart: true, renewal: true, backOff: wait}); err != nil {
		return err
	}
	s.log.Info("started a new serving process on the last good configuration", "reason", reason)
	return nil
}
