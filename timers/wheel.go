// Package timers keeps deadlines for an event loop. Setting, stopping and
// expiring a timer take constant time and allocate nothing.
//
// The package is told the time and never reads it. A time is the duration since
// any fixed moment, on a clock that does not go back, so a test can drive a
// [Wheel] with a fake one. Nothing here is safe for concurrent use.
package timers

import (
	"math"
	"math/bits"
	"time"
)

// Resolution is the most by which a timer is late. It is never early.
const Resolution = time.Millisecond

// A deadline, in ticks of Resolution, is read as a number in base 64. Its timer
// waits at the level of the highest digit in which it differs from the present,
// and moves down when the present reaches that digit: at most once a level.
const (
	digitBits = 6
	digits    = 1 << digitBits
	levels    = 8 // 64^8 ticks is more than a time.Duration holds.
	lastTick  = uint64(math.MaxInt64 / Resolution)
)

// A Timer is one deadline. Embed it in what it times, and do not copy it while
// it is set. The zero value is a stopped timer.
type Timer[T any] struct {
	// Value tells the caller of [Wheel.Expired] whose timer this is.
	Value T

	next *Timer[T]
	link **Timer[T] // The pointer that points here; nil when stopped.
	tick uint64
}

// When returns the time at which t expires, and whether it is set.
func (t *Timer[T]) When() (time.Duration, bool) {
	return time.Duration(t.tick) * Resolution, t.link != nil
}

// A Wheel holds any number of timers. The zero value is empty, at time zero.
type Wheel[T any] struct {
	now      uint64
	occupied [levels]uint64 // A bit for each bucket that is not empty.
	buckets  [levels][digits]*Timer[T]
}

// Set makes t expire at the given time, whether or not it was set before.
func (w *Wheel[T]) Set(t *Timer[T], at time.Duration) {
	w.Stop(t)
	ticks := (uint64(max(at, 0)) + uint64(Resolution) - 1) / uint64(Resolution)
	t.tick = min(max(ticks, w.now), lastTick)
	w.insert(t)
}

// Stop keeps t from expiring. It does nothing to a stopped timer.
func (w *Wheel[T]) Stop(t *Timer[T]) {
	if t.link == nil {
		return
	}
	*t.link = t.next
	if t.next != nil {
		t.next.link = t.link
	}
	t.next, t.link = nil, nil
	if level, digit := w.place(t.tick); w.buckets[level][digit] == nil {
		w.occupied[level] &^= 1 << digit
	}
}

// Next returns the time at which to call [Wheel.Expired] again, or false if no timer is set. For a
// distant timer, Next returns a few earlier times before the one at which it expires.
func (w *Wheel[T]) Next() (time.Duration, bool) {
	_, _, start, ok := w.earliest()
	return time.Duration(start) * Resolution, ok
}

// Expired stops and returns the earliest timer that is due at now, or returns
// nil. Timers may be set and stopped between calls.
func (w *Wheel[T]) Expired(now time.Duration) *Timer[T] {
	target := max(uint64(max(now, 0)/Resolution), w.now)
	for {
		level, digit, start, ok := w.earliest()
		if !ok || start > target {
			w.now = target
			return nil
		}
		w.now = start
		t := w.buckets[level][digit]
		if level == 0 {
			w.Stop(t)
			return t
		}
		w.buckets[level][digit] = nil
		w.occupied[level] &^= 1 << digit
		for t != nil {
			next := t.next
			w.insert(t)
			t = next
		}
	}
}

func (w *Wheel[T]) place(tick uint64) (level, digit int) {
	level = (bits.Len64(tick^w.now|1) - 1) / digitBits
	return level, int(tick >> (level * digitBits) % digits)
}

func (w *Wheel[T]) insert(t *Timer[T]) {
	level, digit := w.place(t.tick)
	head := &w.buckets[level][digit]
	t.next, t.link = *head, head
	if t.next != nil {
		t.next.link = &t.next
	}
	*head = t
	w.occupied[level] |= 1 << digit
}

// earliest finds the first bucket that holds a timer, and the tick it starts at.
func (w *Wheel[T]) earliest() (level, digit int, start uint64, ok bool) {
	for level, occupied := range &w.occupied {
		if occupied != 0 {
			digit, shift := bits.TrailingZeros64(occupied), level*digitBits
			above := w.now >> (shift + digitBits) << (shift + digitBits)
			return level, digit, above | uint64(digit)<<shift, true
		}
	}
	return 0, 0, 0, false
}
