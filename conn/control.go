package conn

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/conn/internal/fair"
	"github.com/ringserve/ringserve/internal/control"
)

func init() {
	control.Conn = func(server any) control.Server { return controller{server.(*Server)} }
	control.Postpone = func(listener any) { listener.(*Listener).held = true }
}

// A reporter is a Handler that adds to what the command shows.
type reporter interface {
	Count(control.Counters)
}

// controller does its work on the loops, so that they count without atomics.
type controller struct{ *Server }

// visit runs f on each loop in turn.
func (s controller) visit(f func(*loop)) {
	for _, l := range s.loops {
		l.errand(f)
	}
}

func (s controller) Counters() control.Counters {
	counters := control.Counters{}
	s.visit(func(l *loop) {
		l.work.count(counters)
		if reporter, ok := l.handler.(reporter); ok {
			reporter.Count(counters)
		}
	})
	return counters
}

func (s controller) Snapshot() control.Snapshot {
	snapshot := control.Snapshot{Disk: s.disk.Snapshot()}
	s.visit(func(l *loop) { l.addTo(&snapshot) })
	for _, standing := range s.standings(s.clients.Records) {
		if !standing.BannedUntil.IsZero() {
			snapshot.Bans = append(snapshot.Bans, control.Ban{Network: s.config.Sharing.networkOf(standing.Client), Until: standing.BannedUntil})
		}
	}
	return snapshot
}

func (s controller) DiskBusy(device uint64) bool { return s.disk.Busy(device) }

func (s controller) SetLimits(limits control.Limits) {
	s.clients.SetLimits(limits)
	s.visit(func(l *loop) {
		l.limits = limits
		for c := range l.slots.inUse {
			if c.phase >= lingering {
				continue
			}
			if c.member == nil {
				c.joinClients()
			}
			if limits.Paces() {
				c.giveUpDepth()
			}
		}
	})
}

func (s controller) SetBans(bans []control.Ban) {
	s.visit(func(l *loop) {
		l.bans = banList{}
		l.addBans(bans...)
	})
}

func (s controller) AddBan(ban control.Ban) { s.visit(func(l *loop) { l.addBans(ban) }) }

func (l *loop) addBans(bans ...control.Ban) {
	for _, ban := range bans {
		l.bans.add(ban, l.wall)
	}
	l.cut(func(c *Conn) bool {
		_, banned := l.bans.find(c.client, l.wall)
		return banned && c.phase < lingering
	})
}

func (s controller) Kick(target control.Target) (count int) {
	s.visit(func(l *loop) {
		count += l.cut(func(c *Conn) bool {
			return target.Network.Contains(c.client) || c.meter != nil && c.meter.id == target.Transfer
		})
	})
	return count
}

func (l *loop) cut(chosen func(*Conn) bool) (count int) {
	for c := range l.slots.inUse {
		if c.phase < joining && chosen(c) {
			c.reset()
			c.advance()
			count++
		}
	}
	return count
}

// clock returns a moment in both of the ways that time is told.
func (s controller) clock() (wall time.Time, now time.Duration) {
	s.loops[0].errand(func(l *loop) { wall, now = l.wall, l.now })
	return wall, now
}

func (s controller) Pardon(network netip.Prefix) int {
	_, now := s.clock()
	return s.clients.Pardon(func(client netip.Addr) bool { return s.config.Sharing.networkOf(client).Overlaps(network) }, now)
}

func (s controller) HandOver() []control.Standing { return s.standings(s.clients.HandOver) }

func (s controller) Amended() <-chan struct{} { return s.clients.Amended() }

func (s controller) standings(records func(now time.Duration) []fair.Record) (standings []control.Standing) {
	wall, now := s.clock()
	when := func(at time.Duration) time.Time {
		if at <= now {
			return time.Time{}
		}
		return wall.Add(at - now)
	}
	for _, r := range records(now) {
		standings = append(standings, control.Standing{Client: r.Client, Used: r.Used, PeriodEnd: when(r.PeriodEnd), BannedUntil: when(r.BannedUntil)})
	}
	return standings
}

func (s controller) Adopt(standings []control.Standing) {
	wall, now := s.clock()
	at := func(when time.Time) time.Duration { return now + max(when.Sub(wall), 0) }
	for _, standing := range standings {
		s.clients.Adopt(fair.Record{
			Client: s.config.Sharing.clientOf(standing.Client), Used: standing.Used,
			PeriodEnd: at(standing.PeriodEnd), BannedUntil: at(standing.BannedUntil),
		}, now)
	}
}

func (s controller) Retire() {
	s.enter(retiring)
	<-s.deaf
}

func (s controller) Open() { s.visit(func(l *loop) { l.door.held = false }) }

func (s controller) Done() <-chan struct{} { return s.done }
