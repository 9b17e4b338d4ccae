// Package share lets requests share expensive work and its result. No result is stale: each request
// gets the result of a run that began after it asked.
package share

import (
	"context"
	"sync"
)

// A Result never changes. Two with the same key and sum are the same.
type Result interface {
	Sum() [32]byte
	Memory() int64
}

type Group[K comparable, R Result] struct {
	budget *Budget
	slots  chan struct{}

	mu     sync.Mutex
	series map[K]*series[R]
	held   map[identity[K]]*sharedResult[R]
}

type identity[K comparable] struct {
	key K
	sum [32]byte
}

// A series is the unfinished runs of one key.
type series[R Result] struct {
	runs   int
	latest *run[R]
	turn   chan struct{} // It is full while one of the runs has a slot or waits for one.
}

type run[R Result] struct {
	users  int
	begun  bool
	cancel context.CancelFunc
	done   chan struct{}

	result R
	err    error
	drop   func() // It releases the result.
}

// A sharedResult is one copy of a result, for all the runs that produced an equal one.
type sharedResult[R Result] struct {
	result  R
	charges *account
	runs    int
}

// NewGroup returns a group that does at most width runs at once. Runs with the same key never overlap.
func NewGroup[K comparable, R Result](width int, budget *Budget) *Group[K, R] {
	return &Group[K, R]{budget: budget, slots: make(chan struct{}, width), series: map[K]*series[R]{}, held: map[identity[K]]*sharedResult[R]{}}
}

// Get returns the result of work, which may be shared with other callers that have the same key. The
// work calls Charge as it allocates. The result is charged to the budget until ctx ends, so ctx must
// end.
func (g *Group[K, R]) Get(ctx context.Context, key K, work func(context.Context) (R, error)) (result R, err error) {
	g.mu.Lock()
	s := g.series[key]
	if s == nil {
		s = &series[R]{turn: make(chan struct{}, 1)}
		g.series[key] = s
	}
	r := s.latest
	if r == nil || r.begun || r.users == 0 {
		wanted, cancel := context.WithCancel(context.Background())
		r = &run[R]{cancel: cancel, done: make(chan struct{})}
		s.latest = r
		s.runs++
		go g.perform(wanted, key, s, r, work)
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
	r.users--
	if r.users == 0 {
		r.cancel()
		if r.drop != nil {
			r.drop()
		}
	}
}

func (g *Group[K, R]) perform(ctx context.Context, key K, s *series[R], r *run[R], work func(context.Context) (R, error)) {
	var result R
	charges := &account{budget: g.budget}
	err := g.awaitTurn(ctx, s)
	if err == nil {
		defer func() { <-s.turn }() // The next run must find this one's charges settled.
		g.mu.Lock()
		r.begun = true
		g.mu.Unlock()
		result, err = work(context.WithValue(ctx, accountKey{}, charges))
		<-g.slots
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s.runs--
	if s.runs == 0 {
		delete(g.series, key)
	}
	if err == nil && r.users == 0 {
		err = context.Canceled
	}
	if err == nil {
		err = g.hold(identity[K]{key, result.Sum()}, r, result, charges)
	}
	if err != nil {
		charges.close()
	}
	r.err = err
	close(r.done)
}

// awaitTurn takes the turn of a series and then a slot, or else neither.
func (g *Group[K, R]) awaitTurn(ctx context.Context, s *series[R]) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		<-s.turn
		return ctx.Err()
	}
}

// hold keeps r's result, with the account that its work was charged to, unless an equal one is held.
func (g *Group[K, R]) hold(id identity[K], r *run[R], result R, charges *account) error {
	h := g.held[id]
	if h != nil {
		charges.close()
	} else {
		if _, err := charges.resize(result.Memory()); err != nil {
			return err
		}
		h = &sharedResult[R]{result: result, charges: charges}
		g.held[id] = h
	}
	h.runs++
	r.result, r.drop = h.result, func() {
		h.runs--
		if h.runs == 0 {
			delete(g.held, id)
			h.charges.close()
		}
	}
	return nil
}
