package share

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type blob struct {
	version byte
	size    int64
}

func (b *blob) Sum() [32]byte { return [32]byte{b.version} }
func (b *blob) Memory() int64 { return b.size }

func TestCallersDuringARunShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup[string, *blob](4, &Budget{})
		runs, finish := 0, make(chan struct{})
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				got, err := g.Get(t.Context(), "key", func(context.Context) (*blob, error) {
					runs++
					<-finish
					return &blob{version: byte(runs)}, nil
				})
				if want := byte(min(i, 1) + 1); err != nil || got.version != want {
					t.Errorf("caller %d got %v, error %v; want run %d", i, got, err, want)
				}
			})
			synctest.Wait()
		}
		close(finish)
		callers.Wait()
	})
}

func TestTheBudgetCountsEachResultOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := &Budget{Limit: 3 << 20}
		g := NewGroup[string, *blob](1, budget)
		get := func(ctx context.Context, version byte, size int64) (*blob, error) {
			return g.Get(ctx, "key", func(context.Context) (*blob, error) { return &blob{version, size}, nil })
		}
		sharedResult, release := context.WithCancel(t.Context())
		first, _ := get(sharedResult, 1, 2<<20)
		if same, err := get(sharedResult, 1, 2<<20); same != first || err != nil {
			t.Errorf("an equal result is another copy, error %v", err)
		}
		if _, err := get(sharedResult, 2, 2<<20); !errors.Is(err, ErrBusy) {
			t.Errorf("beyond the budget: %v", err)
		}
		if _, err := get(sharedResult, 3, 1000); err != nil {
			t.Errorf("a small result: %v", err)
		}
		release()
		synctest.Wait()
		if budget.inUse() != 0 || len(g.held)+len(g.series) != 0 {
			t.Errorf("%d bytes are still charged", budget.inUse())
		}
	})
}

func TestWorkThatNobodyWantsIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup[string, *blob](1, &Budget{})
		ctx, leave := context.WithCancel(t.Context())
		_, err := g.Get(ctx, "key", func(wanted context.Context) (*blob, error) {
			leave()
			<-wanted.Done()
			return nil, wanted.Err()
		})
		synctest.Wait()
		if err == nil || len(g.slots) != 0 {
			t.Errorf("error %v, with %d runs", err, len(g.slots))
		}
	})
}

func TestWorkThatHangsKeepsOnlyOneSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup[string, *blob](4, &Budget{})
		hang := make(chan struct{})
		defer close(hang)
		for range 8 {
			ctx, giveUp := context.WithTimeout(t.Context(), time.Second)
			_, _ = g.Get(ctx, "key", func(context.Context) (*blob, error) {
				<-hang
				return &blob{}, nil
			})
			giveUp()
			synctest.Wait()
		}
		if len(g.slots) != 1 {
			t.Errorf("the key has %d slots", len(g.slots))
		}
	})
}
