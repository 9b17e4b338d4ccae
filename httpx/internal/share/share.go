// Package share lets requests share work that is dear, and its result, with nothing
// stale: each gets the result of a run that began after it asked.
package share

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// free is the size up to which a result is not charged, so that large ones cannot keep out small ones.
const free = 256 << 10

// ErrBusy says that the results which others still hold have used up the budget.
var ErrBusy = errors.New("too many large listings or archives are being sent")

// A Result never changes. Two with the same key and sum are the same.
type Result interface {
	Sum() [32]byte
	Memory() int64
}

// A Budget is the memory that the results of some groups may take together.
type Budget struct {
	Limit int64
	used  atomic.Int64
}

type Group[K comparable, R Result] struct {
	budget *Budget
	slots  chan struct{}

	mu     sync.Mutex
	latest map[K]*run[R]
	held   map[identity[K]]*holding[R]
}

type identity[K comparable] struct {
	key K
	sum [32]byte
}

type run[R Result] struct {
	users  int
	begun  bool
	cancel context.CancelFunc
	done   chan struct{}

	result R
	err    error
	drop   func() // Lets go of the result.
}

// A holding is one copy of a result, for all the runs that came to it.
type holding[R Result] struct {
	result R
	runs   int
}

// NewGroup does at most width runs at once, and for each key one after another.
func NewGroup[K comparable, R Result](width int, budget *Budget) *Group[K, R] {
	return &Group[K, R]{budget: budget, slots: make(chan struct{}, width), latest: map[K]*run[R]{}, held: map[identity[K]]*holding[R]{}}
}

// Get returns what work gives, or gave another caller with the same key. The result
// is charged to the budget until ctx ends, which it must.
func (g *Group[K, R]) Get(ctx context.Context, key K, work func(context.Context) (R, error)) (result R, err error) {
	g.mu.Lock()
	r := g.latest[key]
	if r == nil || r.begun || r.users == 0 {
		wanted, cancel := context.WithCancel(context.Background())
		before := r
		r = &run[R]{cancel: cancel, done: make(chan struct{})}
		g.latest[key] = r
		go g.perform(wanted, key, r, before, work)
	}
	r.users++
	g.mu.Unlock()
	context.AfterFunc(ctx, func() { g.leave(r) })

	select {
	case <-r.done:
		return r.result, r.err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

func (g *Group[K, R]) leave(r *run[R]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.users--; r.users == 0 {
		if r.cancel(); r.drop != nil {
			r.drop()
		}
	}
}

func (g *Group[K, R]) perform(ctx context.Context, key K, r, before *run[R], work func(context.Context) (R, error)) {
	var result R
	err := g.awaitTurn(ctx, before)
	if err == nil {
		g.mu.Lock()
		r.begun = true
		g.mu.Unlock()
		result, err = work(ctx)
		<-g.slots
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.latest[key] == r {
		delete(g.latest, key)
	}
	if r.err = err; err == nil && r.users > 0 {
		r.err = g.hold(identity[K]{key, result.Sum()}, r, result)
	} else if err == nil {
		r.err = context.Canceled
	}
	close(r.done)
}

func (g *Group[K, R]) awaitTurn(ctx context.Context, before *run[R]) error {
	if before != nil {
		select {
		case <-before.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *Group[K, R]) hold(id identity[K], r *run[R], result R) error {
	charge := max(result.Memory()-free, 0)
	h := g.held[id]
	if h == nil {
		if used := g.budget.used.Add(charge); charge > 0 && used > g.budget.Limit {
			g.budget.used.Add(-charge)
			return ErrBusy
		}
		h = &holding[R]{result: result}
		g.held[id] = h
	}
	h.runs++
	r.result, r.drop = h.result, func() {
		if h.runs--; h.runs == 0 {
			delete(g.held, id)
			g.budget.used.Add(-charge)
		}
	}
	return nil
}
