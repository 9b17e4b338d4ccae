package share

import (
	"context"
	"errors"
	"sync"
)

// smallResult is the size up to which a result may use the part of a budget that is reserved for small
// results.
const smallResult = 256 << 10

var (
	// ErrBusy says that other results have used up the budget.
	ErrBusy = errors.New("too many large listings or archives are being read or sent")

	// ErrTooLarge says that a result would not fit even if it were the only one.
	ErrTooLarge = errors.New("the names in this folder take too much memory, so fetch what is in it by name")
)

// A Budget is the memory that the work and the results of some groups may take together.
//
// Large results get 12/16 of the limit, and small ones another 1/16 so that large ones
// cannot keep them out. The rest is for garbage: see collector.
type Budget struct {
	Limit int64

	mu        sync.Mutex
	used      int64
	collector *collector // Nil while little is used.
}

func (b *Budget) sixteenths(n int64) int64 { return b.Limit / 16 * n }

func (b *Budget) inUse() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// An account is what one run, and then its result, has taken from a budget.
type account struct {
	budget *Budget
	size   int64 // The budget's mu guards changes.
}

type accountKey struct{}

// Charge takes memory from the budget for the work that was given ctx, which calls it before
// it allocates. A negative size gives memory back. When the work ends, the Memory of its
// result replaces its charges. Outside a Group nothing is charged.
func Charge(ctx context.Context, size int64) error {
	a, inGroup := ctx.Value(accountKey{}).(*account)
	if !inGroup {
		return nil
	}
	collector, err := a.resize(a.size + size)
	if collector != nil && a.size > smallResult {
		collector.makeRoom(size)
	}
	return err
}

// resize sets the account's size, and returns the budget's collector, if one is running. An account
// that cannot grow is emptied at once, so that two which reach the limit together do not both fail.
func (a *account) resize(size int64) (_ *collector, err error) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := b.sixteenths(12)
	if size <= smallResult {
		limit = b.sixteenths(13)
	}
	if size > limit {
		size, err = 0, ErrTooLarge
	} else if size > a.size && b.used-a.size+size > limit {
		size, err = 0, ErrBusy
	}
	b.used += size - a.size
	a.size = size

	// Up to this much, twice the size is within the limit, so Go's own collections are enough.
	needsCollector := b.used > b.sixteenths(6)
	if needsCollector && b.collector == nil {
		b.collector = startCollector(b)
	} else if !needsCollector && b.collector != nil {
		b.collector.stop()
		b.collector = nil
	}
	return b.collector, err
}

func (a *account) close() { _, _ = a.resize(0) }
