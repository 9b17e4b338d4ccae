package fair

import (
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// LargeTransfer is the least length that needs a slot.
	LargeTransfer = 1 << 20

	// A transfer that waits for a slot may send trickleSize bytes in each reviewInterval, so that its
	// client does not time out. Segments are checked against their limit at the same interval.
	trickleSize    = 512
	reviewInterval = time.Second
)

// A Claim is what a transfer asks of its client's limits.
type Claim struct {
	Length  int64
	Segment bool      // It is a range of a large file or of an archive.
	File    [2]uint64 // The device and inode that it is a segment of.

	Version control.FileVersion // What it sends all or part of. It is zero if repeats are not counted.
}

func (c *Claim) isWhole() bool { return c.Length >= c.Version.Size }

// A Ticket is one transfer's quota, slot and rate. The transfer embeds it. Before Begin
// and after End it has only a rate, which suits bytes that come from no file.
type Ticket struct {
	seat  *Seat
	task  *loop.Task
	entry *entry // It is nil unless there is a claim to count or a rate to apply.

	ruleRate RuleRate

	claimed     bool
	asking      bool  // It waits for bandwidth.
	credit      int64 // Bytes that the rate has granted, and that are not yet sent.
	trickle     int64
	waitedUntil time.Duration
}

// Init prepares a ticket that is new or ended, for the client of a seat. The task
// is run when Allow may give more, or when the client is banned.
func (t *Ticket) Init(seat *Seat, task *loop.Task) { *t = Ticket{seat: seat, task: task} }

// SetRuleRate puts the transfer under a rule's rate until End. It must come before Begin.
func (t *Ticket) SetRuleRate(rate RuleRate) { t.ruleRate = rate }

// HasLimits reports whether any limit applies. If none does, Begin has nothing to do.
func (t *Ticket) HasLimits() bool { return t.seat.limiter.Limits.Counts() || t.ruleRate.Rate != 0 }

// Begin returns nil or a *Refusal. It charges the quota, and joins the queue for a slot if that is needed.
func (t *Ticket) Begin(claim Claim) error {
	if !t.HasLimits() {
		return nil
	}
	l := t.seat.limiter
	t.join()
	reason, until := l.table.begin(&t.entry.member, claim, l.loop.Now)
	if reason == Admitted {
		t.claimed, t.trickle = true, trickleSize
		t.scheduleReview()
	}
	return l.errorFor(reason, until)
}

func (t *Ticket) join() {
	if l := t.seat.limiter; t.entry == nil {
		t.seat.join()
		t.entry = l.newEntry(t.task, t)
		l.table.joinTicket(&t.entry.member, &t.seat.entry.member, t.ruleRate)
	}
}

// End frees the slot, and gives back to the quota the bytes that were not sent.
func (t *Ticket) End(unsent int64) {
	if t.entry == nil {
		return
	}
	l := t.seat.limiter
	if t.claimed {
		l.table.end(&t.entry.member, unsent, l.loop.Now)
	}
	l.table.leave(&t.entry.member, l.loop.Now)
	l.freeEntry(t.entry)
	t.Init(t.seat, t.task)
}

// Allow returns how many of want bytes may be sent now. If none, the task is run when some may.
func (t *Ticket) Allow(want int64) int64 {
	if t.Queued() {
		want = min(want, t.trickle)
	}
	return t.AllowByRate(want)
}

// AllowByRate is Allow for bytes that need not wait for the slot.
func (t *Ticket) AllowByRate(want int64) int64 {
	l := t.seat.limiter
	if !t.isPaced() {
		t.asking = false // The rate may just have been lifted.
		return want
	}
	switch {
	case want == 0:
	case t.asking:
		t.CollectGrant()
	case t.credit == 0:
		t.join()
		if l.table.ask(&t.entry.member, want, l.loop.Now) {
			t.credit = want
		} else {
			t.asking = true
			(*pacing)(l).start()
		}
	}
	return min(want, t.credit)
}

// CollectGrant ends the wait for bandwidth, if some has been granted. Allow does that too, but a
// caller that cannot send does not call Allow, and would seem to be held back by the rate for ever.
func (t *Ticket) CollectGrant() {
	if !t.asking {
		return
	}
	t.credit = t.entry.granted.Swap(0)
	if t.credit > 0 {
		t.asking, t.waitedUntil = false, t.seat.limiter.loop.Now
	}
}

// Spend records that n bytes were sent.
func (t *Ticket) Spend(n int) {
	t.credit = max(t.credit-int64(n), 0)
	t.trickle = max(t.trickle-int64(n), 0)
}

// Claimed reports whether a claim is being counted.
func (t *Ticket) Claimed() bool { return t.claimed }

// Queued reports whether the transfer waits for a slot.
func (t *Ticket) Queued() bool { return t.claimed && t.entry.queued.Load() }

// AwaitsRate reports whether the transfer waits for bandwidth.
func (t *Ticket) AwaitsRate() bool { return t.asking }

// MayBeSlowed reports whether a rate or the queue may keep the transfer below its client's speed.
func (t *Ticket) MayBeSlowed() bool { return t.isPaced() || t.Queued() }

func (t *Ticket) isPaced() bool { return t.ruleRate.Rate > 0 || t.seat.limiter.Limits.Paces() }

// Banned reports whether the client has been banned for too many segments since Begin. The transfer
// should then be aborted.
func (t *Ticket) Banned() bool { return t.claimed && t.entry.newlyBanned.Load() }

// WaitedUntil returns the latest time at which a limit held the transfer back.
// A caller's idle time starts no earlier.
func (t *Ticket) WaitedUntil() time.Duration {
	if t.asking || t.Queued() && t.trickle == 0 {
		return t.seat.limiter.loop.Now
	}
	return t.waitedUntil
}

func (t *Ticket) scheduleReview() {
	if l := t.seat.limiter; t.Queued() || t.entry.claim.Segment {
		l.loop.Timers.Set(&t.entry.timer, l.loop.Now+reviewInterval)
	}
}

// Expire renews the trickle, and bans a client that has had too many segments for too long.
func (t *Ticket) Expire() {
	l := t.seat.limiter
	l.table.reviewSegments(&t.entry.member, l.loop.Now)
	t.trickle = trickleSize
	t.scheduleReview()
	t.task.Run()
}
