package supervisor

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

const (
	watchInterval = time.Second
	maxHistory    = 600
)

func (s *supervisor) wakeWatch() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// watch records history for a status page, and divides limits between processes. With
// neither to do it sleeps, so that an idle server uses no CPU.
func (s *supervisor) watch() {
	var last wire.Sample // Its Sent and Read are totals, not rates.
	for {
		s.mu.Lock()
		records, divides := s.current != nil && s.current.hasAdmin, len(s.processes) > 1
		s.mu.Unlock()
		if records {
			last = s.record(last)
		}
		if divides {
			s.divideLimits()
		}
		if records || divides {
			time.Sleep(watchInterval)
		} else {
			<-s.changed
		}
	}
}

func (s *supervisor) record(last wire.Sample) wire.Sample {
	counters := s.totals()
	now := wire.Sample{Time: time.Now(), Read: int64(counters[control.DiskBytes])}
	for name, n := range counters {
		if strings.HasPrefix(name, control.SentBy) {
			now.Sent += int64(n)
		}
	}
	if !last.Time.IsZero() {
		rate := func(bytes int64) int64 { return int64(float64(bytes) / now.Time.Sub(last.Time).Seconds()) }
		s.mu.Lock()
		defer s.mu.Unlock()
		s.history = append(s.history[max(len(s.history)-maxHistory+1, 0):],
			wire.Sample{Time: now.Time, Sent: rate(now.Sent - last.Sent), Read: rate(now.Read - last.Read)})
	}
	return now
}

// totals adds up the counters of all processes, past and present, so that no counter ever decreases.
func (s *supervisor) totals() control.Counters {
	s.mu.Lock()
	asked, current := slices.Clone(s.processes), s.current
	s.mu.Unlock()
	answers := pollEach(asked, current, wire.GetCounters)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, p := range asked {
		for name, n := range answers[i] {
			p.counters[name] = max(p.counters[name], n)
		}
	}
	total := maps.Clone(s.counters)
	for _, p := range s.processes {
		total.Add(p.counters)
	}
	return total
}

func (s *supervisor) state(link.None) (wire.ServerState, error) {
	s.mu.Lock()
	processes, current := slices.Clone(s.processes), s.current
	s.mu.Unlock()
	descriptions := pollEach(processes, current, wire.Describe)
	all := wire.ServerState{PID: os.Getpid(), Started: s.started, Counters: s.totals()}
	s.mu.Lock()
	defer s.mu.Unlock()
	all.Limits, all.Bans, all.History = s.limits, s.bans.list(), slices.Clone(s.history)
	for i, p := range processes {
		if p.hasEnded() {
			continue // It would be shown as not responding.
		}
		all.Processes = append(all.Processes, wire.Process{Generation: p.generation, PID: p.pid(), Replaced: p != current, Description: descriptions[i]})
	}
	return all, nil
}
