package fair

import "time"

// segmentGrace is how long a client may have too many segments before it is banned, since a media
// player that seeks has too many for a moment. Time within the limit restores the grace, but
// graceRecoveryFactor times more slowly, so that short pauses do not reset it.
const (
	segmentGrace        = 5 * time.Second
	graceRecoveryFactor = 10
)

// uncharged is the period of a transfer that began without a quota.
const uncharged = -1

// usage is what a client has used of its quota, and how near it is to a ban.
type usage struct {
	used      int64
	periodEnd time.Duration

	segments    map[[2]uint64]int
	overLimit   int           // The number of files of which it has too many segments.
	excess      time.Duration // How much of segmentGrace it has used.
	reviewed    time.Duration
	bannedUntil time.Duration
}

// admit decides whether a request may be served. A refusal comes with the time at which it ends, if
// that is known. A member that is refused for TooManyConns gets its client's next free seat, and is
// then woken.
func (t *Table) admit(m *member, now time.Duration) (reason Reason, until time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := m.client
	switch {
	case t.isBanned(c, now):
		return Banned, c.bannedUntil
	case !t.seat(m):
		if !m.seatLink.Queued() {
			c.awaitingSeat.Push(&m.seatLink, m)
		}
		return TooManyConns, 0
	}
	m.newlyBanned.Store(false)
	return Admitted, 0
}

// isBanned reviews c's segments, which may ban it, and reports whether it is banned.
func (t *Table) isBanned(c *client, now time.Duration) bool {
	t.review(c, now)
	return c.bannedUntil > now
}

// refuses reports whether admit would refuse m now. Unlike admit, it does not make m wait for a seat.
func (t *Table) refuses(m *member, now time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return m.client.bannedUntil > now || !t.seat(m)
}

// begin decides whether a transfer may start. If it may, the caller must call end. The whole length is
// charged at once, or a client could start any number of transfers with its quota's last byte.
func (t *Table) begin(m *member, claim Claim, now time.Duration) (reason Reason, until time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c, limits := m.client, t.limitsOf(m.client)
	switch {
	case t.isBanned(c, now):
		return Banned, c.bannedUntil
	case limits.Quota > 0 && c.periodEnd > now && c.used >= limits.Quota:
		return OverQuota, c.periodEnd
	}
	if reason, until := t.beginDownload(m, &claim, now); reason != Admitted {
		return reason, until
	}
	m.newlyBanned.Store(false)
	claim.Segment = claim.Segment && limits.MaxSegments > 0
	m.claim, m.period = claim, uncharged
	if limits.Quota > 0 {
		if c.periodEnd <= now {
			c.used, c.periodEnd = 0, now+limits.QuotaPeriod
		}
		c.used += claim.Length
		m.period = c.periodEnd
		t.recordChange(c, claim.Length, 0)
	}
	t.countSegment(m, +1)
	if claim.Length >= LargeTransfer && t.limits.Slots > 0 {
		t.claimSlot(m)
	}
	return Admitted, 0
}

// end ends a transfer, and gives back to the quota what was not sent.
func (t *Table) end(m *member, unsent int64, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := m.client
	if m.period == c.periodEnd {
		refund := min(unsent, m.claim.Length)
		c.used -= refund
		t.recordChange(c, -refund, 0)
	}
	t.endDownload(m, max(m.claim.Length-unsent, 0))
	t.review(c, now)
	t.countSegment(m, -1)
	t.freeSlot(m)
	m.claim = Claim{}
}

func (t *Table) countSegment(m *member, change int) {
	c, file := m.client, m.claim.File
	if !m.claim.Segment {
		return
	}
	if c.segments == nil {
		c.segments = map[[2]uint64]int{}
	}
	before := c.segments[file]
	c.segments[file] += change
	if before+change == 0 {
		delete(c.segments, file)
	}
	if t.tooMany(before) != t.tooMany(before+change) {
		c.overLimit += change
	}
}

func (t *Table) tooMany(segments int) bool {
	return t.limits.MaxSegments > 0 && segments > t.limits.MaxSegments
}

// reviewSegments updates the grace of a client whose segments neither begin nor end, and may ban it.
func (t *Table) reviewSegments(m *member, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.review(m.client, now)
}

func (t *Table) review(c *client, now time.Duration) {
	passed := max(now-c.reviewed, 0) // Loops read the clock at different moments.
	c.reviewed += passed
	if c.overLimit == 0 || c.bannedUntil > now {
		c.excess = max(c.excess-passed/graceRecoveryFactor, 0)
		return
	}
	c.excess += passed
	if c.excess >= segmentGrace {
		c.excess, c.bannedUntil = 0, now+t.limits.BanTime
		t.recordChange(c, 0, c.bannedUntil)
		for m := range c.members.All {
			m.newlyBanned.Store(true)
			m.waker.Wake()
		}
	}
}
