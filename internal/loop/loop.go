// Package loop is the event loop that runs on each core: its turns, clock, timers and buffers, and the
// way for other threads to wake it. A turn is one iteration of the loop. The package knows no socket
// and no file.
//
// Only the loop's own thread may use a Loop. The exceptions are [Waker.Wake] and [Loop.Call].
package loop

import (
	"errors"
	"log/slog"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/timers"
)

// ErrPending is not a failure. The caller is woken when it should ask again.
var ErrPending = errors.New("the answer is not yet known")

// LongestWait is the limit on any timeout. It keeps sums of times from overflowing.
const LongestWait = 50 * 365 * 24 * time.Hour

// crowdedTurn is how many results make a turn Crowded.
const crowdedTurn = 8

// An Expirer owns a Timer.
type Expirer interface{ Expire() }

// A Timer calls its Value's Expire. One without a Value only ends the loop's wait.
type Timer = timers.Timer[Expirer]

// A Loop gives each finished operation to its owner, on one thread.
type Loop struct {
	Engine aio.Engine
	Log    *slog.Logger // It never blocks.

	Index, Count int // This loop's number, and how many the server has.

	// The clock is read once a turn. Now is the time since the epoch that Run was given.
	Wall time.Time
	Now  time.Duration

	Turn        uint64
	Crowded     bool // This turn has many results.
	Completions uint64

	// Intake counts the times that the loop has taken in new events: once for each turn's results, once
	// more for its mail, and once when it finds that a handler has ended. What the loop does in an intake
	// comes after every event of that intake.
	Intake uint64

	Timers  timers.Wheel[Expirer]
	Buffers Buffers

	inFlight int
	mailbox  mailbox
}

// Work is what a loop does at the end of each turn.
type Work interface {
	// StartWork starts what the turn's events have made ready. It reports whether
	// some was left for the next turn, in which case the loop does not sleep.
	StartWork() (more bool)

	// Finished reports whether the loop should stop.
	Finished() bool
}

// Run returns when work is finished. A turn first handles all completions, wake-ups and timers, and
// only then starts work. So a look-up begins after every request that it serves.
func (l *Loop) Run(epoch time.Time, work Work) {
	l.Wall = epoch
	for more := work.StartWork(); !work.Finished(); more = work.StartWork() {
		results := l.wait(l.waitTimeout(more))
		l.Wall = l.Engine.Now()
		l.Now = l.Wall.Sub(epoch)
		l.Turn++
		l.Intake++
		l.Completions += uint64(len(results))
		l.Crowded = len(results) >= crowdedTurn
		for _, op := range results {
			l.inFlight--
			op.Owner.Complete(op)
		}
		l.deliverMail()
		for t := l.Timers.Expired(l.Now); t != nil; t = l.Timers.Expired(l.Now) {
			if t.Value != nil {
				t.Value.Expire()
			}
		}
	}
	l.closeMailbox()
}

func (l *Loop) waitTimeout(moreWork bool) time.Duration {
	if moreWork {
		return 0
	}
	if next, ok := l.Timers.Next(); ok {
		return max(next-l.Now, 0)
	}
	return aio.Forever
}

// Submit starts op. Its owner gets the result in a later turn.
func (l *Loop) Submit(op *aio.Op) {
	l.inFlight++
	l.Engine.Submit(op)
}

// InFlight returns how many operations have not completed.
func (l *Loop) InFlight() int { return l.inFlight }

// Share returns this loop's part of a total that is divided among all loops.
func (l *Loop) Share(total int) int { return (total + l.Count - 1 - l.Index) / l.Count }
