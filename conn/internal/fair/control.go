package fair

import (
	"net/netip"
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
func (t *Table) Records(now time.Duration) (records []Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.clients {
		if max(c.periodEnd, c.bannedUntil) > now {
			records = append(records, Record{c.key, c.used, c.periodEnd, c.bannedUntil})
		}
	}
	return records
}

// Adopt adds another table's record to whatever the client has here.
func (t *Table) Adopt(r Record, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.client(r.Client)
	if r.PeriodEnd > now {
		c.used, c.periodEnd = c.used+r.Used, r.PeriodEnd
	}
	c.bannedUntil = max(c.bannedUntil, r.BannedUntil)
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
			if c.bannedUntil = 0; c.link.Queued() {
				t.keep(c)
			}
		}
	}
	return count
}
