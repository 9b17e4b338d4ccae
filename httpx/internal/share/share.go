// Package share lets requests share work that is dear, and its result, with nothing
// stale: each gets the result of a run that began after it asked.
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
	result  R
	charges *account
	runs    int
}

// NewGroup does at most width runs at once, and for each key one after another.
func NewGroup[K comparable, R Result](width int, budget *Budget) *Group[K, R] {
	return &Group[K, R]{budget: budget, slots: make(chan struct{}, width), latest: map[K]*run[R]{}, held: map[identity[K]]*holding[R]{}}
}

// Get returns what work gives, or gave another caller with the same key. The work calls
// Charge as it allocates. The result is charged to the budget until ctx ends, which it must.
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
	charges := &account{budget: g.budget}
	err := g.awaitTurn(ctx, before)
	if err == nil {
		g.mu.Lock()
		r.begun = true
		g.mu.Unlock()
		result, err = work(context.WithValue(ctx, accountKey{}, charges))
		<-g.slots
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.latest[key] == r {
		delete(g.latest, key)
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

// hold keeps r's result, with the account that its work was charged to, unless an equal one is held.
func (g *Group[K, R]) hold(id identity[K], r *run[R], result R, charges *account) error {
	h := g.held[id]
	if h != nil {
		charges.close()
	} else {
		if _, err := charges.resize(result.Memory()); err != nil {
			return err
		}
		h = &holding[R]{result: result, charges: charges}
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
