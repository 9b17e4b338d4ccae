package fair

import "time"

// Grace is how long a client may have too many segments before it is banned: a
// player that seeks has them for a moment. Time within the limit earns it back,
// at a tenth of the pace, so that short pauses do not.
const (
	Grace        = 5 * time.Second
	graceEarning = 10
)

// uncharged is the period of a transfer that began without a quota.
const uncharged = -1

// A Verdict is the answer to a request.
type Verdict uint8

const (
	Welcome Verdict = iota
	Banned
	TooManyConns
	OverQuota
)

// A Transfer is a response that comes from a file.
type Transfer struct {
	File    [2]uint64 // Its device and inode.
	Length  int64
	Segment bool // It is a range.
	Large   bool // It needs a slot.
}

// standing is a client's record.
type standing struct {
	used      int64
	periodEnd time.Duration

	segments    map[[2]uint64]int
	overLimit   int           // Files of which it has too many segments.
	excess      time.Duration // How much of the grace it has used.
	reviewed    time.Duration
	bannedUntil time.Duration
}

// Admit decides on a request. With a refusal comes the time at which it ends, if that is known.
// A member that is refused for TooManyConns gets its client's next free seat, and is woken.
func (t *Table) Admit(m *Member, now time.Duration) (verdict Verdict, until time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.admit(m, now)
}

func (t *Table) admit(m *Member, now time.Duration) (Verdict, time.Duration) {
	c := m.client
	switch t.review(c, now); {
	case c.bannedUntil > now:
		return Banned, c.bannedUntil
	case !t.seat(m):
		if !m.seatLink.Queued() {
			c.awaitingSeat.Push(&m.seatLink, m)
		}
		return TooManyConns, 0
	}
	m.expelled.Store(false)
	return Welcome, 0
}

// Refuses reports whether Admit would refuse m now. Unlike Admit, it does not make m wait for a seat.
func (t *Table) Refuses(m *Member, now time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return m.client.bannedUntil > now || !t.seat(m)
}

// Begin decides on a transfer, and if it is welcome End must follow. All of it is
// charged at once, or a client could start any number with its quota's last byte.
func (t *Table) Begin(m *Member, transfer Transfer, now time.Duration) (verdict Verdict, until time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if verdict, until = t.admit(m, now); verdict != Welcome {
		return verdict, until
	}
	c := m.client
	if t.limits.Quota > 0 && c.periodEnd > now && c.used >= t.limits.Quota {
		return OverQuota, c.periodEnd
	}
	transfer.Segment = transfer.Segment && t.limits.MaxSegments > 0
	if m.transfer, m.period = transfer, uncharged; t.limits.Quota > 0 {
		if c.periodEnd <= now {
			c.used, c.periodEnd = 0, now+t.limits.QuotaPeriod
		}
		c.used += transfer.Length
		m.period = c.periodEnd
		t.amend(c, transfer.Length, 0)
	}
	t.countSegment(m, +1)
	if transfer.Large && t.limits.Slots > 0 {
		t.claimSlot(m)
	}
	return Welcome, 0
}

// End ends a transfer, and gives back to the quota what was not sent.
func (t *Table) End(m *Member, unsent int64, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := m.client
	if m.period == c.periodEnd {
		refund := min(unsent, m.transfer.Length)
		c.used -= refund
		t.amend(c, -refund, 0)
	}
	t.review(c, now)
	t.countSegment(m, -1)
	t.yieldSlot(m)
	m.transfer = Transfer{}
}

func (t *Table) countSegment(m *Member, change int) {
	c, file := m.client, m.transfer.File
	if !m.transfer.Segment {
		return
	}
	if c.segments == nil {
		c.segments = map[[2]uint64]int{}
	}
	before := c.segments[file]
	if c.segments[file] += change; before+change == 0 {
		delete(c.segments, file)
	}
	if t.tooMany(before) != t.tooMany(before+change) {
		c.overLimit += change
	}
}

func (t *Table) tooMany(segments int) bool {
	return t.limits.MaxSegments > 0 && segments > t.limits.MaxSegments
}

// Review lets time pass for a client whose segments neither begin nor end.
func (t *Table) Review(m *Member, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.review(m.client, now)
}

func (t *Table) review(c *client, now time.Duration) {
	passed := max(now-c.reviewed, 0) // Loops read the clock at different moments.
	c.reviewed += passed
	if c.overLimit == 0 || c.bannedUntil > now {
		c.excess = max(c.excess-passed/graceEarning, 0)
	} else if c.excess += passed; c.excess >= Grace {
		c.excess, c.bannedUntil = 0, now+t.limits.BanTime
		t.amend(c, 0, c.bannedUntil)
		for m := range c.members.All {
			m.expelled.Store(true)
			m.Waker.Wake()
		}
	}
}

// Expelled reports whether the member's client has been banned since it was last admitted.
func (m *Member) Expelled() bool { return m.expelled.Load() }
