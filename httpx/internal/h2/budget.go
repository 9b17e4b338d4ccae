package h2

import "time"

// A connection has one budget for all that costs the server work and delivers nothing: resets in either
// direction, pings, settings, priorities, empty, tiny or ignored frames, and heads that are too large.
// Each costs 1. Time and delivered work refill the budget, so a player that seeks stays within it.
const (
	maxBudget      = 1000
	refillInterval = 10 * time.Millisecond // The time that adds 1.
	responseRefund = 4                     // What a complete response adds.

	// A DATA frame of at least usefulData bytes adds 1. A smaller one costs 1 if a window made it so small.
	// The client may also answer each usefulData bytes with two WINDOW_UPDATE frames, at no cost.
	usefulData = 256
)

var errFlood = &connectionError{enhanceYourCalm, "too many frames that deliver nothing"}

type budget struct {
	left     int
	refilled time.Duration

	// unanswered is twice the bytes of DATA sent, less usefulData for each WINDOW_UPDATE. It is
	// not part of left, because a client may take megabytes before it answers any.
	unanswered int64
}

func (b *budget) spent() bool { return b.left < 0 }

func (b *budget) charge(n int) { b.left -= n }

func (b *budget) add(n int) { b.left = min(b.left+n, maxBudget) }

func (b *budget) refill(now time.Duration) {
	intervals := (now - b.refilled) / refillInterval
	b.refilled += intervals * refillInterval
	b.add(int(min(intervals, maxBudget)))
}

func (b *budget) chargeWindowUpdate() {
	if b.unanswered >= usefulData {
		b.unanswered -= usefulData
	} else {
		b.charge(1)
	}
}

// countData is told of n bytes of DATA sent, and whether they closed a window.
func (b *budget) countData(n int, closedWindow bool) {
	switch {
	case n >= usefulData:
		b.add(1)
	case closedWindow:
		b.charge(1)
	default:
		n = usefulData // The server chose this size, and the client may answer every frame.
	}
	b.unanswered += 2 * int64(n)
}
