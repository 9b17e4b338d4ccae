package disk

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/control"
)

// Snapshot returns the use of the pool, and each device's queues as one.
func (s *Scheduler) Snapshot() control.Disk {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := control.Disk{PoolSize: s.config.Pool}
	for _, used := range s.pool.used {
		state.PoolUsed += int64(bits.OnesCount32(used)) * Unit
	}
	devices := map[uint64]control.Device{}
	for id, q := range s.queues {
		d := devices[id.device]
		d.Major, d.Minor = unix.Major(id.device), unix.Minor(id.device)
		d.Reading += q.reading
		if !q.express {
			d.Depth = q.depth.limit()
		}
		for _, c := range q.byClient {
			d.Waiting += c.waiting.Len()
		}
		devices[id.device] = d
	}
	for _, d := range devices {
		state.Devices = append(state.Devices, d)
	}
	return state
}

// Busy reports whether a device has a read or a write in flight or waiting.
func (s *Scheduler) Busy(device uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, express := range []bool{true, false} {
		if q := s.queues[queueID{device, express}]; q != nil && q.reading+q.rotation.Len() > 0 {
			return true
		}
	}
	return false
}
