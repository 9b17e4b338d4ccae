package load

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// connectTimeout bounds the wait for all clients to connect and be answered, before the warm-up.
const connectTimeout = 10 * time.Second

const (
	warming = iota
	measuring
	closed
	released
)

// A run is what the threads of one plan share.
type run struct {
	plan   Plan
	epoch  time.Time
	phase  atomic.Int32
	opened time.Duration // Valid once the phase is measuring.

	unanswered, unfinished countdown // They count the first group's clients.
}

type countdown struct {
	left atomic.Int64
	zero chan struct{}
}

func (c *countdown) start(n int) {
	c.left.Store(int64(n))
	c.zero = make(chan struct{})
}

func (c *countdown) tick() {
	if c.left.Add(-1) == 0 {
		close(c.zero)
	}
}

func (r *run) now() time.Duration { return time.Since(r.epoch) }

// Run carries out the plan and returns a result for each group. If ctx ends first,
// it returns what it has, with the context's error.
func Run(ctx context.Context, plan Plan) ([]*Result, error) {
	if plan.Host == "" {
		plan.Host = plan.Addr.String()
	}
	r := &run{plan: plan, epoch: time.Now()}
	r.unanswered.start(plan.Groups[0].Clients)
	r.unfinished.start(plan.Groups[0].Clients)

	var workers []*worker
	defer func() {
		for _, w := range workers {
			w.close()
		}
	}()
	for index, g := range plan.Groups {
		targets := prepare(g, plan.Host)
		threads := min(max(g.Threads, 1), g.Clients)
		for thread := range threads {
			w, err := newWorker(r, index, targets, thread, threads)
			if err != nil {
				return nil, err
			}
			workers = append(workers, w)
		}
	}
	from, to := r.runPhases(ctx, workers)

	results := make([]*Result, len(plan.Groups))
	for i := range results {
		results[i] = &Result{Elapsed: to - from, Errors: map[string]int64{}}
	}
	err := ctx.Err()
	for _, w := range workers {
		w.report(results[w.index], from, to)
		err = errors.Join(err, w.err)
	}
	return results, err
}

// runPhases takes the workers through the phases, and returns the measured window.
func (r *run) runPhases(ctx context.Context, workers []*worker) (from, to time.Duration) {
	wait := func(limit time.Duration, early <-chan struct{}) {
		select {
		case <-time.After(limit):
		case <-early:
		case <-ctx.Done():
		}
	}
	var threads sync.WaitGroup
	start := func() {
		for _, w := range workers {
			threads.Go(w.loop)
		}
	}
	if r.plan.Warmup > 0 {
		start()
		if g := r.plan.Groups[0]; !g.Once && g.Clients > dialsPerTurn {
			wait(connectTimeout, r.unanswered.zero)
		}
		wait(r.plan.Warmup, nil)
	}
	if r.plan.Opened != nil {
		r.plan.Opened()
	}
	r.opened = r.now()
	r.phase.Store(measuring)
	if r.plan.Warmup == 0 {
		start()
	}
	wait(r.plan.Duration, r.unfinished.zero)
	if r.plan.Finished != nil && r.unfinished.left.Load() == 0 {
		r.plan.Finished()
	}
	r.phase.Store(closed)
	to = r.now()
	if r.plan.Closed != nil {
		r.plan.Closed()
	}
	r.phase.Store(released)
	threads.Wait()
	return r.opened, to
}

// report adds a stopped worker's counts to its group's.
func (w *worker) report(r *Result, from, to time.Duration) {
	r.Responses += w.responses
	r.Latency.Merge(&w.latency)
	r.Small.Merge(&w.small)
	for kind, n := range w.errors {
		r.Errors[kind] += n
	}
	for i := range w.clients {
		c := &w.clients[i]
		r.Bytes += c.bytes
		r.Most = max(r.Most, c.bytes)
		until := to
		if c.left > 0 {
			until = min(c.left, to)
		}
		if until > from {
			r.Rates = append(r.Rates, float64(c.bytes)/(until-from).Seconds())
		}
		if w.Interval > 0 {
			// Requests that were due and never answered are recorded too, so that a server that hangs
			// shows in the histogram.
			for due := c.due; due < to; due += w.Interval {
				if due >= from {
					r.Latency.Record(to - due)
				}
			}
		} else if !c.answered && !w.Once && !w.Stalled {
			r.Errors[NeverAnswered]++
		}
	}
}
