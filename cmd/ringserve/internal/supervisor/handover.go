package supervisor

import (
	"errors"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// maxPendingUsage bounds the entries of client usage that are stored while no process is current.
const maxPendingUsage = 1 << 20

// handOver lets next accept only after old has stopped accepting and has returned its clients' usage.
// Meanwhile clients wait in the listen queues, so none can bypass a ban or a quota.
func (s *supervisor) handOver(next, old *process) {
	s.broadcastMu.Lock() // No ban may be added during the handover.
	defer s.broadcastMu.Unlock()
	s.mu.Lock()
	s.generation++
	next.generation, next.began = s.generation, time.Now()
	s.current, s.storedSecrets, s.processes = next, next.storedSecrets, append(s.processes, next)
	state := wire.HandoverState{Bans: s.bans.list(), Usage: s.pendingUsage}
	s.pendingUsage = nil
	s.mu.Unlock()
	go s.waitForExit(next)
	if old != nil {
		usage, err := ask(old, wire.StopAccepting, link.None{})
		if err != nil && !errors.Is(err, link.ErrClosed) {
			s.log.Warn("the old serving process has not yet stopped accepting", "pid", old.pid(), "error", err)
		}
		state.Usage = append(state.Usage, usage...)
	}
	_, _ = ask(next, wire.BeginAccepting, state) // If the process has died, waitForExit handles that.
	if next.hasAdmin {
		go s.heartbeat(next)
	}
}

// forwardUsage passes client usage from a replaced process to the current one. If there is no current
// process, the usage is stored for the next.
func (s *supervisor) forwardUsage(usage []control.ClientUsage) (link.None, error) {
	s.mu.Lock()
	current := s.current
	if current == nil && len(s.pendingUsage) < maxPendingUsage {
		s.pendingUsage = append(s.pendingUsage, usage...)
	}
	s.mu.Unlock()
	if current == nil {
		return link.None{}, nil
	}
	return ask(current, wire.Adopt, usage)
}
