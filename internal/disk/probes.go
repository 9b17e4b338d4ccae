package disk

import (
	"sync/atomic"
	"time"
)

// A user who does not own a file learns whether it is cached by trying to read one page, and a miss
// costs the device a read that delivers nothing. So misses are limited to one for each readsPerMiss
// scheduled reads, after a burst. A hit pays for a miss.
const (
	readsPerMiss = 8
	missBurst    = 8

	// idleAfter is how long a queue must have been unused for its budget to be full again.
	idleAfter = 100 * time.Millisecond
)

// A ProbeBudget limits the probes that miss on one device. Any goroutine may use it.
type ProbeBudget struct {
	debt atomic.Int64 // Its unit is a scheduled read.
}

// Take reports whether a probe may be made. If not, the caller treats the data as uncached.
func (b *ProbeBudget) Take() bool {
	if b.debt.Add(readsPerMiss) <= missBurst*readsPerMiss {
		return true
	}
	b.debt.Add(-readsPerMiss)
	return false
}

// Hit is called if the probe has found its page.
func (b *ProbeBudget) Hit() { b.repay(2 * readsPerMiss) }

func (b *ProbeBudget) repay(reads int64) {
	for debt := b.debt.Load(); !b.debt.CompareAndSwap(debt, max(debt-reads, 0)); debt = b.debt.Load() {
	}
}

// ProbeBudget returns the budget of a file's device, and whether the file is popular.
func (s *Scheduler) ProbeBudget(id FileID, now time.Duration) (budget *ProbeBudget, popular bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queue(queueID{device: id.Device})
	if q.reading == 0 && q.rotation.Len() == 0 && now-q.lastDone > idleAfter {
		q.probes.debt.Store(0)
	}
	f := s.files.byID[id]
	return &q.probes, f != nil && f.popular
}
