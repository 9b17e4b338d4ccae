package fair

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
)

// A Limiter is one loop's interface to the Table. It has its own copy of the limits and of the
// operator's bans, so that it can tell without a lock when there is nothing to count.
type Limiter struct {
	Policy *Policy
	Limits control.Limits // A copy of the table's limits. The caller updates both.

	loop  *loop.Loop
	table *Table
	bans  banList

	paceTimer loop.Timer
	refused   [reasons]uint64
	spare     fifo.Spares[entry]
}

func NewLimiter(l *loop.Loop, table *Table, policy *Policy, limits control.Limits) *Limiter {
	limiter := &Limiter{Policy: policy, Limits: limits, loop: l, table: table}
	limiter.paceTimer.Value = (*pacing)(limiter)
	return limiter
}

// AddBans adds to the operator's bans.
func (l *Limiter) AddBans(bans ...control.Ban) {
	for _, ban := range bans {
		l.bans.add(ban, l.loop.Wall)
	}
}

// ClearBans ends all of the operator's bans.
func (l *Limiter) ClearBans() { l.bans = banList{} }

// Bans reports whether one of the operator's bans covers address.
func (l *Limiter) Bans(address netip.Addr) bool {
	_, banned := l.bans.find(address, l.loop.Wall)
	return banned
}

// Count adds the refusals so far to counters.
func (l *Limiter) Count(counters control.Counters) {
	for reason := Denied; reason < reasons; reason++ {
		counters[control.Refused+reasonNames[reason]] += l.refused[reason]
	}
}

// addressRefusal applies the policy and the operator's bans. Its Reason is Admitted if they allow the address.
func (l *Limiter) addressRefusal(address netip.Addr) Refusal {
	if l.Policy.denies(address) {
		return Refusal{Reason: Denied}
	}
	if until, banned := l.bans.find(address, l.loop.Wall); banned {
		return Refusal{Reason: Banned, Until: until, byOperator: true}
	}
	return Refusal{}
}

// errorFor turns the table's answer into nil or a *Refusal.
func (l *Limiter) errorFor(reason Reason, until time.Duration) error {
	if reason == Admitted {
		return nil
	}
	refusal := Refusal{Reason: reason}
	if reason == OverQuota {
		refusal.quota = l.Limits.Quota
	}
	if until > 0 {
		refusal.Until = l.loop.Wall.Add(until - l.loop.Now)
	}
	return l.refuse(refusal)
}

func (l *Limiter) refuse(refusal Refusal) error {
	l.refused[refusal.Reason]++
	return &refusal
}

// An entry is what a Seat or a Ticket has in the table. It exists only while there is
// something to count, which keeps idle connections small.
type entry struct {
	member
	waker loop.Waker
	timer loop.Timer
}

func (l *Limiter) newEntry(task *loop.Task, timerOwner loop.Expirer) *entry {
	e := l.spare.Get()
	e.waker, e.member.waker, e.timer.Value = task.Waker(), &e.waker, timerOwner
	return e
}

func (l *Limiter) freeEntry(e *entry) {
	l.loop.Timers.Stop(&e.timer)
	l.spare.Put(e)
}

// pacing is a Limiter as the owner of paceTimer, which runs while tickets wait for
// bandwidth. Every loop with such a ticket has one, and the first to expire does the work.
type pacing Limiter

func (p *pacing) start() {
	if _, running := p.paceTimer.When(); !running {
		p.Expire()
	}
}

func (p *pacing) Expire() {
	if p.table.pace(p.loop.Now) {
		p.loop.Timers.Set(&p.paceTimer, p.loop.Now+tick)
	}
}
