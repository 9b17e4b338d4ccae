package aio

import (
	"runtime"
	"time"
)

// The Go runtime's monitor thread preempts a goroutine that has not yielded for timeSlice. If the
// goroutine is in a system call, the monitor takes its P, and then wakes about 60 times in the
// next timeSlice. A busy loop or worker would pay for that all the time, so it yields a little earlier.
const (
	timeSlice     = 10 * time.Millisecond
	yieldInterval = 7 * time.Millisecond
)

// epoch lets Monotonic read only one clock.
var epoch = time.Now()

// Monotonic returns the time since the program started.
func Monotonic() time.Duration { return time.Since(epoch) }

// A Yielder keeps a busy goroutine from being preempted.
type Yielder struct{ lastCall, lastYield time.Duration }

// YieldIfDue is called between short pieces of work.
func (y *Yielder) YieldIfDue() {
	now := Monotonic()
	switch {
	case now-y.lastCall > timeSlice: // The goroutine is mostly idle, and a yield would only delay it.
		y.lastYield = now
	case now-y.lastYield > yieldInterval:
		y.lastYield = now
		runtime.Gosched()
	}
	y.lastCall = now
}
