// Package asynclog makes a logger safe to call from an event loop, which must
// not wait for a full pipe or a slow disk.
package asynclog

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/internal/redact"
)

const (
	queueLength  = 1024
	flushTimeout = time.Second
	// reportInterval is the time between reports of dropped lines while the queue never empties.
	reportInterval = time.Second
)

// New returns a logger that passes its records to target on another goroutine.
// Records that find the queue full, or that target fails to write, are dropped;
// their number is logged once writing works again.
//
// Values are formatted later. Byte slices are copied and each [slog.LogValuer]
// is resolved at once, but nothing else that a record points to may change.
// The signatures of signed links are removed.
//
// flush writes what is queued, giving up after a second, and ends the goroutine.
// It may be called again. Records logged after it are discarded.
func New(target *slog.Logger) (logger *slog.Logger, flush func()) {
	q := &queue{
		reports: target.Handler(),
		entries: make(chan entry, queueLength),
		stop:    make(chan struct{}),
		done:    make(chan struct{}),
	}
	go q.run()
	return slog.New(handler{q, target.Handler()}), sync.OnceFunc(q.flush)
}

type handler struct {
	queue  *queue
	target slog.Handler
}

func (h handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.target.Enabled(ctx, level)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = redact.Attr(a)
	}
	return handler{h.queue, h.target.WithAttrs(clean)}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.queue, h.target.WithGroup(name)}
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	kept := slog.NewRecord(r.Time, r.Level, r.Message, r.PC)
	r.Attrs(func(a slog.Attr) bool {
		kept.AddAttrs(detach(a))
		return true
	})
	select {
	case h.queue.entries <- entry{context.WithoutCancel(ctx), h.target, kept}:
	default:
		h.queue.dropped.Add(1)
	}
	return nil
}

// detach copies what a loop is likely to overwrite, such as a view of a request.
func detach(a slog.Attr) slog.Attr {
	a.Value = a.Value.Resolve()
	switch a.Value.Kind() {
	case slog.KindAny:
		if view, ok := a.Value.Any().([]byte); ok {
			a.Value = slog.AnyValue(bytes.Clone(view))
		}
	case slog.KindGroup:
		var members []slog.Attr
		for _, member := range a.Value.Group() {
			members = append(members, detach(member))
		}
		a.Value = slog.GroupValue(members...)
	}
	return a
}

type entry struct {
	ctx    context.Context
	target slog.Handler
	record slog.Record
}

// queue is shared by a logger and all that are derived from it.
type queue struct {
	reports    slog.Handler
	entries    chan entry
	stop, done chan struct{}
	dropped    atomic.Uint64 // How many dropped lines are not yet reported.
	abandoned  atomic.Bool   // flush has timed out.
	lastReport time.Time
}

func (q *queue) run() {
	defer close(q.done)
	for {
		select {
		case e := <-q.entries:
			q.write(e)
		case <-q.stop:
			for range len(q.entries) {
				q.write(<-q.entries)
			}
			q.reportDrops()
			return
		}
	}
}

func (q *queue) write(e entry) {
	switch {
	case q.abandoned.Load():
	case e.target.Handle(e.ctx, redact.Record(e.record)) != nil:
		q.dropped.Add(1)
	case len(q.entries) == 0 || time.Since(q.lastReport) >= reportInterval:
		q.reportDrops()
	}
}

// reportDrops logs the number of dropped lines. It ignores the target's level, since the dropped lines
// were at or above it.
func (q *queue) reportDrops() {
	lines := q.dropped.Swap(0)
	if lines == 0 || q.abandoned.Load() {
		return
	}
	q.lastReport = time.Now()
	report := slog.NewRecord(q.lastReport, slog.LevelWarn, "error log lines were dropped", 0)
	report.AddAttrs(slog.Uint64("lines", lines))
	if q.reports.Handle(context.Background(), report) != nil {
		q.dropped.Add(lines)
	}
}

func (q *queue) flush() {
	close(q.stop)
	select {
	case <-q.done:
	case <-time.After(flushTimeout):
		q.abandoned.Store(true)
	}
}
