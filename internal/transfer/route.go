package transfer

import (
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

const (
	// shortSpan is the longest span for which a copy costs less than a trip to a lane.
	shortSpan = 128 << 10

	// shortPiece is the longest piece for which a copy costs less than a probe and a sendfile.
	shortPiece = 16 << 10

	// slowSend is longer than any chunk takes from memory.
	slowSend = 20 * time.Millisecond

	// laneOnlyFor is how long a loop sends no recently cached span itself, after one had left the cache.
	// It bounds how often the loop can wait for a disk.
	laneOnlyFor = 10 * time.Second
)

// laneOnly reports whether recently cached spans go to a lane, as uncertain ones do.
func (m *Manager) laneOnly() bool { return m.Loop.Now < m.laneOnlyUntil }

// A route is where the next bytes of a span come from.
type route uint8

const (
	onLoop      route = iota // They are certainly cached, so sending them cannot wait.
	probeOnLoop              // They were cached moments ago, and are sent on the loop if one page still is.
	inLane                   // They are perhaps cached, and are tried where waiting does no harm.
	viaPool                  // They are not cached, and are read when the scheduler says.
)

// routeOf chooses for part of the span. It also returns how many of length bytes the route is for.
func (t *Transfer) routeOf(offset int64, length int) (route, int) {
	m, s := t.manager, &t.span
	if m.config.Way >= Copy {
		return viaPool, length
	}
	switch residency := s.file.Residency(offset, length); {
	case residency == aio.Resident:
		return onLoop, length
	case m.config.Way != Automatic:
		return inLane, length
	case residency == aio.Absent:
		return viaPool, length
	}
	switch recent := s.file.RecentlyCached(offset, length); {
	case recent > 0 && !m.laneOnly():
		return probeOnLoop, recent
	case recent > 0:
		return inLane, recent
	case s.stream != nil && s.stream.window(offset) > 0:
		return inLane, length
	case s.bypass, s.stream != nil && s.stream.skipCacheChunks > 0, !s.isShort() && s.file.RecentlyWanted(offset):
		return viaPool, length
	}
	return inLane, length
}

// cheaperToCopy reports whether length bytes that are not certainly cached should be read, and then
// sent. A read on the loop can be told not to wait, and sendfile cannot.
func (t *Transfer) cheaperToCopy(from route, length int) bool {
	s, m := &t.span, t.manager
	short := length <= shortPiece || from == inLane && s.isShort()
	return short && m.config.Way == Automatic && s.file.Class == beneath.Local && !m.Loop.Buffers.Tight()
}

// laneProbe returns how an operation in a lane should check that its span is cached.
func (t *Transfer) laneProbe() (aio.Flags, aio.ProbeBudget) {
	m, s := t.manager, &t.span
	if m.config.Way != Automatic {
		return 0, nil
	}
	// The budget is for guesses. These cases are likely to hit, and a wrong "not cached" would put them in the disk's queue.
	if s.stream == nil && s.offset > s.start || s.stream != nil && s.stream.window(s.offset) > 0 || s.file.RecentlyCached(s.offset, 1) > 0 {
		return aio.IfResident, nil
	}
	budget, popular := m.config.Disk.ProbeBudget(s.file.ID, m.Loop.Now)
	if popular && s.stream == nil {
		return aio.IfResident, nil
	}
	return aio.IfResident, budget
}
