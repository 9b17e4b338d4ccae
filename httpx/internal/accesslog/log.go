// Package accesslog writes a line for each request without ever making a loop wait.
//
// A loop copies the fields of a request into its own [Queue]. One goroutine empties the queues,
// formats the lines and writes them. When it falls behind or a write fails, lines are dropped and
// counted. A second goroutine reports that, since the first may be stuck in a write. Both sleep while
// there is nothing to do.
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
	closeTimeout   = time.Second
	// lastReportTimeout is how much longer Close waits for the last report of dropped lines.
	lastReportTimeout = 100 * time.Millisecond
)

var errBehind = errors.New("the log is blocked, or slower than the requests")

// An Output is somewhere that lines go, and their format there.
type Output struct {
	Writer io.Writer
	Format Format
}

// A Log takes the lines of all loops. Its outputs share the queues, so many cost little more than one.
type Log struct {
	errors *slog.Logger

	mu     sync.Mutex
	queues []*Queue // Queues are appended and never removed.

	wakeWriter, wakeReporter wakeup
	dropped                  atomic.Uint64
	settled                  atomic.Uint64         // How many queued lines have been written or dropped.
	failure                  atomic.Pointer[error] // The error of the latest failed write, until it is reported.
	abandoned                atomic.Bool           // Close has timed out waiting for the writer.

	closeOnce                  sync.Once
	stopWriter, writerDone     chan struct{}
	stopReporter, reporterDone chan struct{}
}

// New starts a log that writes to the outputs, from one goroutine. It reports dropped lines to errors, at most
// every ten seconds.
func New(outputs []Output, errors *slog.Logger) *Log {
	l := &Log{
		errors:     errors,
		stopWriter: make(chan struct{}), writerDone: make(chan struct{}),
		stopReporter: make(chan struct{}), reporterDone: make(chan struct{}),
	}
	l.wakeWriter.signalled, l.wakeReporter.signalled = make(chan struct{}, 1), make(chan struct{}, 1)
	_ = time.Local.String() // This loads the time zone now, before a sandbox can hide it.
	go newWriter(l, outputs).run()
	go l.reportDrops()
	return l
}

// Dropped returns how many lines have been lost so far.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Close writes what is queued and ends the goroutines. It gives up after a
// second on a blocked writer. It does not close the outputs, and later lines
// are discarded.
func (l *Log) Close() {
	l.closeOnce.Do(func() {
		close(l.stopWriter)
		if !await(l.writerDone, closeTimeout) {
			l.abandoned.Store(true)
			unsettled := -l.settled.Load()
			for _, q := range l.allQueues() {
				unsettled += q.added.Load()
			}
			l.dropped.Add(unsettled)
		}
		close(l.stopReporter)
		await(l.reporterDone, lastReportTimeout)
	})
}

func (l *Log) allQueues() []*Queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queues
}

func (l *Log) drop(lines uint64) {
	l.dropped.Add(lines)
	l.wakeReporter.signal()
}

func (l *Log) reportDrops() {
	defer close(l.reporterDone)
	var reported uint64
	for stopping := false; !stopping; {
		select {
		case <-l.wakeReporter.signalled:
		case <-l.stopReporter:
			stopping = true
		}
		l.wakeReporter.rearm()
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
func await(closed <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-closed:
		return true
	case <-time.After(timeout):
		return false
	}
}

// A wakeup wakes a goroutine. Until that goroutine rearms it, a further signal costs one atomic load.
// After rearming, the goroutine must look for work once more before it sleeps.
type wakeup struct {
	pending   atomic.Bool
	signalled chan struct{}
}

func (w *wakeup) signal() {
	if !w.pending.Load() && w.pending.CompareAndSwap(false, true) {
		select {
		case w.signalled <- struct{}{}:
		default:
		}
	}
}

func (w *wakeup) rearm() { w.pending.Store(false) }
