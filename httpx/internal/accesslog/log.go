// Package accesslog writes a line for each request without ever making a loop wait.
//
// A loop copies the facts of a request into its own [Queue]. One goroutine
// empties the queues, formats and writes. When it falls behind or the writing
// fails, lines are dropped and counted. A second goroutine reports that, since
// the first may be stuck in a write. Both sleep while there is nothing to do.
//
// The lines of one queue keep their order. Those of different queues may not.
package accesslog

import (
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	reportInterval = 10 * time.Second
	closePatience  = time.Second
	// reportPatience is what Close allows, after that, for the last report.
	reportPatience = 100 * time.Millisecond
)

var errBehind = errors.New("the log is blocked, or slower than the requests")

// A Log is one destination for the lines of all loops.
type Log struct {
	format Format
	errors *slog.Logger

	mu     sync.Mutex
	queues []*Queue // Only ever appended to.

	work, trouble alarm
	dropped       atomic.Uint64
	settled       atomic.Uint64         // Queued lines since written or dropped.
	failure       atomic.Pointer[error] // The latest failed write, until reported.
	abandoned     atomic.Bool           // Close gave up on the writer.

	closeOnce                  sync.Once
	stopWriter, writerDone     chan struct{}
	stopReporter, reporterDone chan struct{}
}

// New starts a log that writes to w, from one goroutine, and tells errors of
// dropped lines at most every ten seconds.
func New(w io.Writer, format Format, errors *slog.Logger) *Log {
	l := &Log{
		format: format, errors: errors,
		stopWriter: make(chan struct{}), writerDone: make(chan struct{}),
		stopReporter: make(chan struct{}), reporterDone: make(chan struct{}),
	}
	l.work.rung, l.trouble.rung = make(chan struct{}, 1), make(chan struct{}, 1)
	_ = time.Local.String() // Loads the time zone now, before a sandbox can hide it.
	go (&writer{log: l, out: w}).run()
	go l.reportDrops()
	return l
}

// Dropped returns how many lines have been lost so far.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Close writes what is queued and ends the goroutines. It gives up after a
// second on a blocked writer. It does not close the writer, and later lines
// are discarded.
func (l *Log) Close() {
	l.closeOnce.Do(func() {
		close(l.stopWriter)
		if !await(l.writerDone, closePatience) {
			l.abandoned.Store(true)
			unsettled := -l.settled.Load()
			for _, q := range l.allQueues() {
				unsettled += q.added.Load()
			}
			l.dropped.Add(unsettled)
		}
		close(l.stopReporter)
		await(l.reporterDone, reportPatience)
	})
}

func (l *Log) allQueues() []*Queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queues
}

func (l *Log) drop(lines uint64) {
	l.dropped.Add(lines)
	l.trouble.ring()
}

func (l *Log) reportDrops() {
	defer close(l.reporterDone)
	var reported uint64
	for stopping := false; !stopping; {
		select {
		case <-l.trouble.rung:
		case <-l.stopReporter:
			stopping = true
		}
		l.trouble.rearm()
		total := l.dropped.Load()
		if total == reported {
			continue
		}
		cause := errBehind
		if failure := l.failure.Swap(nil); failure != nil {
			cause = *failure
		}
		l.errors.Warn("access log lines were dropped", "lines", total-reported, "total", total, "cause", cause)
		reported = total
		await(l.stopReporter, reportInterval)
	}
}

// await reports whether the channel was closed in time.
func await(closed <-chan struct{}, patience time.Duration) bool {
	select {
	case <-closed:
		return true
	case <-time.After(patience):
		return false
	}
}

// An alarm wakes a goroutine. Until that rearms it, ringing again costs one
// atomic load. After rearming it must look for work once more before it sleeps.
type alarm struct {
	ringing atomic.Bool
	rung    chan struct{}
}

func (a *alarm) ring() {
	if !a.ringing.Load() && a.ringing.CompareAndSwap(false, true) {
		select {
		case a.rung <- struct{}{}:
		default:
		}
	}
}

func (a *alarm) rearm() { a.ringing.Store(false) }
