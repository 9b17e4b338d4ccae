package supervisor

import (
	"slices"
	"sync"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// divideLimits sends every process its limits. --rate and --slots are for the whole
// server, however many processes are finishing downloads.
func (s *supervisor) divideLimits() {
	s.broadcastMu.Lock()
	defer s.broadcastMu.Unlock()
	s.mu.Lock()
	processes, current, limits := slices.Clone(s.processes), s.current, s.limits
	s.mu.Unlock()
	loads := make([]wire.Load, len(processes))
	if len(processes) > 1 && (limits.Rate > 0 || limits.Slots > 0) {
		loads = pollEach(processes, current, wire.GetLoad)
	}
	var sending sync.WaitGroup
	for i, part := range divide(limits, loads) {
		// A stuck replaced process gets its limits at the first tick after it has answered.
		if p := processes[i]; p.limits != part && (p == current || p.overdue.Load() == 0) {
			sending.Go(func() {
				if _, err := ask(p, wire.SetLimits, part); err == nil {
					p.limits = part
				}
			})
		}
	}
	sending.Wait()
}

// divide splits the rate in proportion to clients, and gives slots to the oldest process first. Each
// process gets enough for one client, since one may arrive before the next tick.
func divide(limits control.Limits, loads []wire.Load) (parts []control.Limits) {
	clients, slots := 0, limits.Slots
	for _, load := range loads {
		clients += load.Clients
	}
	for _, load := range loads {
		part := limits
		if own := max(load.Clients, 1); limits.Rate > 0 {
			part.Rate = max(limits.Rate/int64(clients-load.Clients+own)*int64(own), 1)
		}
		if limits.Slots > 0 {
			part.Slots = max(slots, 1)
			slots -= load.Large
		}
		parts = append(parts, part)
	}
	return parts
}
