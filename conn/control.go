package conn

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fair"
)

// A counter is a Handler that adds to the server's counters.
type counter interface{ Count(control.Counters) }

// A streamCounter is a Handler that multiplexes connections.
type streamCounter interface{ Streams() int }

// controller implements control.Server. It runs its work on the loops, so their counters need no
// atomics.
type controller struct{ *Server }

// onEachLoop runs f on each loop in turn.
func (s controller) onEachLoop(f func(*socketLoop)) {
	for _, l := range s.loops {
		l.Call(func() { f(l) })
	}
}

func (s controller) Counters() control.Counters {
	counters := control.Counters{}
	s.onEachLoop(func(l *socketLoop) {
		counters[control.Accepted] += l.accepted
		l.files.Count(counters)
		l.transfers.Count(counters)
		l.limiter.Count(counters)
		if handler, ok := l.handler.(counter); ok {
			handler.Count(counters)
		}
	})
	return counters
}

func (s controller) Snapshot() control.Snapshot {
	snapshot := control.Snapshot{Disk: s.disk.Snapshot()}
	s.onEachLoop(func(l *socketLoop) {
		snapshot.Conns += l.slots.open()
		snapshot.Streams += l.openStreams()
		snapshot.Uploads += l.transfers.Receivers()
		snapshot.Draining = snapshot.Draining || l.stage >= draining
		snapshot.Transfers = l.transfers.Describe(snapshot.Transfers)
	})
	for _, u := range s.usage(s.clients.Records) {
		if !u.BannedUntil.IsZero() {
			snapshot.Bans = append(snapshot.Bans, control.Ban{Network: s.policy.NetworkOf(u.Client), Until: u.BannedUntil})
		}
	}
	return snapshot
}

func (s controller) DiskBusy(device uint64) bool { return s.disk.Busy(device) }

func (s controller) SetLimits(limits control.Limits) {
	s.clients.SetLimits(limits)
	s.onEachLoop(func(l *socketLoop) {
		l.limiter.Limits = limits
		for c := range l.slots.inUse {
			if c.phase >= lingering {
				continue
			}
			c.seat.FollowLimits()
			if limits.Paces() && !c.out.flushing {
				c.out.restoreQueue()
			}
		}
	})
}

func (s controller) SetBans(bans []control.Ban) {
	s.onEachLoop(func(l *socketLoop) {
		l.limiter.ClearBans()
		l.addBans(bans...)
	})
}

func (s controller) AddBan(ban control.Ban) { s.onEachLoop(func(l *socketLoop) { l.addBans(ban) }) }

func (l *socketLoop) addBans(bans ...control.Ban) {
	l.limiter.AddBans(bans...)
	l.resetMatching(lingering, l.limiter.Bans)
}

func (s controller) Kick(target control.Target) (count int) {
	s.onEachLoop(func(l *socketLoop) {
		count += l.resetMatching(joining, target.Network.Contains)
		if l.transfers.Cut(target.Transfer) {
			count++
		}
	})
	return count
}

// resetMatching resets the chosen clients' connections that are before a phase, and their streams on
// a proxy's connections. It returns how many there were.
func (l *socketLoop) resetMatching(before phase, chosen func(client netip.Addr) bool) (count int) {
	for c := range l.slots.inUse {
		switch {
		case c.phase >= before:
		case chosen(c.seat.Address()):
			c.reset()
			c.advance()
			count++
		case c.streams != nil:
			count += c.streams.Reset(chosen)
			c.notify()
		}
	}
	return count
}

// clock returns one moment, as a wall time and as the loops' time.
func (s controller) clock() (wall time.Time, now time.Duration) {
	l := s.loops[0]
	l.Call(func() { wall, now = l.Wall, l.Now })
	return wall, now
}

func (s controller) LiftBans(network netip.Prefix) int {
	_, now := s.clock()
	return s.clients.LiftBans(func(client netip.Addr) bool { return s.policy.NetworkOf(client).Overlaps(network) }, now)
}

func (s controller) HandOver() []control.ClientUsage { return s.usage(s.clients.HandOver) }

func (s controller) UsageChanged() <-chan struct{} { return s.clients.UsageChanged() }

// usage converts records from the loops' clock to wall time, which another process can read.
func (s controller) usage(records func(now time.Duration) []fair.Record) (usage []control.ClientUsage) {
	wall, now := s.clock()
	when := func(at time.Duration) time.Time {
		if at <= now {
			return time.Time{}
		}
		return wall.Add(at - now)
	}
	for _, r := range records(now) {
		if r.IsOfFile() {
			repeats := &control.FileUsage{File: r.File, Sent: r.Used, PeriodEnd: when(r.PeriodEnd)}
			usage = append(usage, control.ClientUsage{Client: r.Client, Repeats: repeats})
			continue
		}
		usage = append(usage, control.ClientUsage{Client: r.Client, Used: r.Used, PeriodEnd: when(r.PeriodEnd), BannedUntil: when(r.BannedUntil)})
	}
	return usage
}

func (s controller) Adopt(usage []control.ClientUsage) {
	wall, now := s.clock()
	at := func(when time.Time) time.Duration { return now + max(when.Sub(wall), 0) }
	for _, u := range usage {
		record := fair.Record{
			Client: s.policy.ClientOf(u.Client), Used: u.Used,
			PeriodEnd: at(u.PeriodEnd), BannedUntil: at(u.BannedUntil),
		}
		if r := u.Repeats; r != nil {
			record.File, record.Used, record.PeriodEnd = r.File, r.Sent, at(r.PeriodEnd)
		}
		s.clients.Adopt(record, now)
	}
}

func (s controller) Retire() {
	s.enter(retiring)
	<-s.acceptStopped
}

func (s controller) Open() { s.onEachLoop(func(l *socketLoop) { l.acceptors.postponed = false }) }

func (s controller) Done() <-chan struct{} { return s.done }
