package share

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"

	"github.com/ringserve/ringserve/internal/testenv"
)

func charging(size int64, then <-chan struct{}) func(context.Context) (*blob, error) {
	return func(ctx context.Context) (*blob, error) {
		if err := Charge(ctx, size); err != nil {
			return nil, err
		}
		if then != nil {
			<-then
		}
		return &blob{size: size / 2}, nil
	}
}

func TestWorkUnderWayIsCharged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := &Budget{Limit: 16 << 20}
		g := NewGroup[int, *blob](4, budget)
		ctx, release := context.WithCancel(t.Context())
		finish := make(chan struct{})
		go g.Get(ctx, 0, charging(12<<20, finish)) //nolint:errcheck // The budget shows its result.
		synctest.Wait()

		if _, err := g.Get(ctx, 1, charging(1<<20, nil)); !errors.Is(err, ErrBusy) {
			t.Errorf("beside work that has the whole budget: %v", err)
		}
		if _, err := g.Get(ctx, 2, charging(13<<20, nil)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("work that can never fit: %v", err)
		}
		small := 0
		for key := range 100 {
			if _, err := g.Get(ctx, 10+key, charging(smallResult, nil)); err == nil {
				small++
			}
		}
		if small != 7 {
			t.Errorf("%d small results were held, want the 7 that fit in a sixteenth", small)
		}

		close(finish)
		synctest.Wait()
		if used, want := budget.inUse(), int64(6<<20+7*smallResult/2); used != want {
			t.Errorf("the results are charged %d bytes, want %d", used, want)
		}
		release()
		synctest.Wait()
		if used := budget.inUse(); used != 0 {
			t.Errorf("%d bytes are still charged", used)
		}
	})
}

var garbage []byte

func TestGarbageCountsAgainstTheLimit(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // Only the budget starts a collection.
	const limit, piece = 64 << 20, 1 << 20
	g := NewGroup[int, *blob](1, &Budget{Limit: limit})
	var kept [][]byte
	var peak int64
	_, err := g.Get(t.Context(), 0, func(ctx context.Context) (*blob, error) {
		for range 44 {
			if err := Charge(ctx, piece); err != nil {
				return nil, err
			}
			kept, garbage = append(kept, make([]byte, piece)), make([]byte, piece)
			peak = max(peak, residentHeap())
		}
		return &blob{size: 44 * piece}, nil
	})
	if err != nil || peak > limit {
		t.Errorf("the heap reached %d MiB during the work, error %v", peak>>20, err)
	}
	garbage = make([]byte, limit)
	garbage = nil
	testenv.Eventually(t, "garbage from elsewhere is collected", func() bool { return residentHeap() <= limit })
	runtime.KeepAlive(kept)
}
