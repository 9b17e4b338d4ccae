package fair

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/loop"
)

// seatWait is how long a connection waits for another of its client's to end.
// A resumed download can arrive before the server learns that the old connection was dropped.
const seatWait = 500 * time.Millisecond

// A Seat counts one connection towards its client's limit on connections. The connection embeds it.
type Seat struct {
	limiter *Limiter
	task    *loop.Task
	address netip.Addr
	entry   *entry        // Nil unless the limits have something to count.
	waitEnd time.Duration // When the wait for a free seat ends, or zero if it has not begun.
}

// Init is called once. The task is run when Admit may give another answer.
func (s *Seat) Init(l *Limiter, task *loop.Task) { s.limiter, s.task = l, task }

// Take counts the connection under an address, until Leave. With an address that is not valid, the
// connection counts as a separate client.
func (s *Seat) Take(address netip.Addr) {
	s.address = address
	s.FollowLimits()
}

// FollowLimits starts to count the connection, if it is not counted yet and the limits now need that.
func (s *Seat) FollowLimits() {
	if s.limiter.Limits.Counts() {
		s.join()
	}
}

func (s *Seat) join() {
	if l := s.limiter; s.entry == nil {
		s.entry = l.newEntry(s.task, s)
		l.table.joinSeat(&s.entry.member, clientKey{s.Client(), l.Policy.Exempt.Contains(s.address)}, s.Network())
	}
}

// Leave frees the seat. Address still returns the same address afterwards.
func (s *Seat) Leave() {
	if l := s.limiter; s.entry != nil {
		l.table.leave(&s.entry.member, l.loop.Now)
		l.freeEntry(s.entry)
		s.entry, s.waitEnd = nil, 0
	}
}

// Address returns the address that Take was given.
func (s *Seat) Address() netip.Addr { return s.address }

// Client returns the key of the client that the address counts as.
func (s *Seat) Client() netip.Addr { return s.limiter.Policy.ClientOf(s.address) }

// Network returns the key of the network with which the client divides its shares.
func (s *Seat) Network() netip.Addr { return s.limiter.Policy.widerNetworkOf(s.address) }

// ChargeRequest counts a request as cost plain ones, of which an earlier call has charged paid. It returns
// nil or a *Refusal.
func (s *Seat) ChargeRequest(cost, paid int) error {
	l := s.limiter
	if l.Limits.ClientRequests.Count == 0 {
		return nil
	}
	s.join()
	return l.errorFor(l.table.chargeRequest(&s.entry.member, cost, paid, l.loop.Now))
}

// Admit says whether the client may be served, before each request. It returns nil,
// a *Refusal, or loop.ErrPending while it waits for a free seat.
func (s *Seat) Admit() error { return s.admit(false) }

// AdmitInTurn is Admit for one of a connection's streams. It waits for a free seat however long that takes.
func (s *Seat) AdmitInTurn() error { return s.admit(true) }

func (s *Seat) admit(waitsWithoutLimit bool) error {
	l := s.limiter
	if refusal := l.addressRefusal(s.address); refusal.Reason != Admitted {
		return l.refuse(refusal)
	}
	if s.entry == nil {
		return nil
	}
	reason, until := l.table.admit(&s.entry.member, l.loop.Now)
	if reason == TooManyConns && (waitsWithoutLimit || s.startWait()) {
		return loop.ErrPending
	}
	return l.errorFor(reason, until)
}

// startWait begins the wait for a free seat, unless it has begun. It reports whether the wait still lasts.
func (s *Seat) startWait() bool {
	if l := s.limiter.loop; s.waitEnd == 0 {
		s.waitEnd = l.Now + seatWait
		l.Timers.Set(&s.entry.timer, s.waitEnd)
	}
	return s.Waiting()
}

// Confirm is the part of Admit that checks the number of connections and the bans for too many
// segments. It never waits.
func (s *Seat) Confirm() error {
	if l := s.limiter; s.entry != nil {
		return l.errorFor(l.table.admit(&s.entry.member, l.loop.Now))
	}
	return nil
}

// Waiting reports whether Admit is waiting for a free seat.
func (s *Seat) Waiting() bool { return s.limiter.loop.Now < s.waitEnd }

// WouldRefuse reports whether Admit would not return nil now. It counts no refusal.
func (s *Seat) WouldRefuse() bool {
	l := s.limiter
	return l.addressRefusal(s.address).Reason != Admitted || s.entry != nil && l.table.refuses(&s.entry.member, l.loop.Now)
}

// NewlyBanned reports whether the client has been banned for too many segments since it was last
// admitted.
func (s *Seat) NewlyBanned() bool { return s.entry != nil && s.entry.newlyBanned.Load() }

// Expire ends the wait for a free seat.
func (s *Seat) Expire() { s.task.Run() }
