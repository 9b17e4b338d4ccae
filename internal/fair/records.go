package fair

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

// SetLimits changes the limits for all clients. A transfer under way keeps its slot and its quota
// charge.
func (t *Table) SetLimits(limits control.Limits) {
	t.mu.Lock()
	defer t.mu.Unlock()
	recount, reseat := limits.MaxSegments != t.limits.MaxSegments, limits.ClientConns != t.limits.ClientConns
	t.limits = limits
	t.fillSlots()
	if !recount && !reseat {
		return
	}
	for _, c := range t.clients {
		t.seatWaiting(c)
		c.overLimit = 0
		for _, n := range c.segments {
			if t.tooMany(n) {
				c.overLimit++
			}
		}
	}
}

// A Record is the part of a client's state that outlasts its connections: its quota and its ban, or
// else, if File is set, how many bytes of that file it has had.
type Record struct {
	Client                 netip.Addr
	Used                   int64
	PeriodEnd, BannedUntil time.Duration
	File                   control.FileVersion
}

// IsOfFile reports whether the record counts the repeats of a file.
func (r *Record) IsOfFile() bool { return r.File.Size > 0 }

type recordKey struct {
	client netip.Addr
	file   control.FileVersion
}

// Records returns the records whose quota period or ban has not ended.
func (t *Table) Records(now time.Duration) []Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.records(now)
}

func (t *Table) records(now time.Duration) (records []Record) {
	for _, c := range t.clients {
		if max(c.periodEnd, c.bannedUntil) > now {
			records = append(records, Record{Client: c.key.address, Used: c.used, PeriodEnd: c.periodEnd, BannedUntil: c.bannedUntil})
		}
	}
	return records
}

// HandOver returns Records and the counts of repeats on its first call, and only the changes on later calls.
// That way, quota that a replaced server refunds for an unfinished download reaches the new server.
func (t *Table) HandOver(now time.Duration) []Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := t.changes
	t.changes = map[recordKey]Record{}
	if changes != nil {
		return slices.Collect(maps.Values(changes))
	}
	records := t.records(now)
	for d := range t.byLastUse.All {
		if d.periodEnd > now && d.sent > 0 {
			records = append(records, d.record(d.sent))
		}
	}
	return records
}

// UsageChanged receives a value when HandOver has changes to return.
func (t *Table) UsageChanged() <-chan struct{} { return t.usageChanged }

func (t *Table) recordChange(c *client, used int64, bannedUntil time.Duration) {
	t.addChange(Record{Client: c.key.address, Used: used, PeriodEnd: c.periodEnd, BannedUntil: bannedUntil})
}

func (t *Table) addChange(r Record) {
	if t.changes == nil || !r.Client.IsValid() || r.Used == 0 && r.BannedUntil == 0 {
		return
	}
	key := recordKey{r.Client, r.File}
	before := t.changes[key]
	r.Used, r.BannedUntil = before.Used+r.Used, max(before.BannedUntil, r.BannedUntil)
	t.changes[key] = r
	select {
	case t.usageChanged <- struct{}{}:
	default:
	}
}

// Adopt adds another table's record to whatever the client has here.
func (t *Table) Adopt(r Record, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.IsOfFile() {
		if r.PeriodEnd > now {
			t.addSent(t.downloadsOf(recordKey{r.Client, r.File}, r.PeriodEnd, now), r.Used)
		}
		return
	}
	c := t.client(clientKey{address: r.Client})
	if r.PeriodEnd <= now {
		r.Used = 0
	} else if c.periodEnd <= now {
		c.used, c.periodEnd = 0, r.PeriodEnd
	}
	c.used, c.bannedUntil = c.used+r.Used, max(c.bannedUntil, r.BannedUntil)
	t.recordChange(c, r.Used, r.BannedUntil)
	if c.members.Len() == 0 {
		t.remember(c, now)
	}
}

// LiftBans ends the bans of the chosen clients, and returns how many there were.
func (t *Table) LiftBans(chosen func(netip.Addr) bool, now time.Duration) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.clients {
		if c.bannedUntil > now && chosen(c.key.address) {
			count++
			c.bannedUntil = 0
			if c.link.Queued() {
				t.keep(c)
			}
		}
	}
	return count
}
