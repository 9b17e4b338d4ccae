package fair

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

// SetLimits changes them for everyone. A transfer keeps its slot, and its charge.
func (t *Table) SetLimits(limits control.Limits) {
	t.mu.Lock()
	defer t.mu.Unlock()
	recount := limits.MaxSegments != t.limits.MaxSegments
	t.limits = limits
	t.fillSlots()
	if !recount {
		return
	}
	for _, c := range t.clients {
		c.overLimit = 0
		for _, n := range c.segments {
			if t.tooMany(n) {
				c.overLimit++
			}
		}
	}
}

// A Record is what outlasts a client's connections.
type Record struct {
	Client                 netip.Addr
	Used                   int64
	PeriodEnd, BannedUntil time.Duration
}

// Records returns those that still matter.
func (t *Table) Records(now time.Duration) []Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.records(now)
}

func (t *Table) records(now time.Duration) (records []Record) {
	for _, c := range t.clients {
		if max(c.periodEnd, c.bannedUntil) > now {
			records = append(records, Record{c.key, c.used, c.periodEnd, c.bannedUntil})
		}
	}
	return records
}

// HandOver is Records at first. After that it returns what has changed since, so that a
// download which a replaced server leaves unsent is given back to the quota in the new one.
func (t *Table) HandOver(now time.Duration) []Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := t.changes
	t.changes = map[netip.Addr]Record{}
	if changes == nil {
		return t.records(now)
	}
	return slices.Collect(maps.Values(changes))
}

// Amended says when HandOver has more.
func (t *Table) Amended() <-chan struct{} { return t.amended }

func (t *Table) recordChange(c *client, used int64, bannedUntil time.Duration) {
	if t.changes == nil || !c.key.IsValid() || used == 0 && bannedUntil == 0 {
		return
	}
	before := t.changes[c.key]
	t.changes[c.key] = Record{c.key, before.Used + used, c.periodEnd, max(before.BannedUntil, bannedUntil)}
	select {
	case t.amended <- struct{}{}:
	default:
	}
}

// Adopt adds another table's record to whatever the client has here.
func (t *Table) Adopt(r Record, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.client(r.Client)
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

// Pardon ends the bans of the chosen clients, and counts them.
func (t *Table) Pardon(chosen func(netip.Addr) bool, now time.Duration) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.clients {
		if c.bannedUntil > now && chosen(c.key) {
			count++
			c.bannedUntil = 0
			if c.link.Queued() {
				t.keep(c)
			}
		}
	}
	return count
}
