package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestQuantilesMatchSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h, other Histogram
	var all []time.Duration
	for i := range 10_000 {
		d := time.Duration(random.Int64N(1 << random.IntN(40)))
		all = append(all, d)
		[]*Histogram{&h, &other}[i%2].Record(d)
	}
	h.Merge(&other)
	slices.Sort(all)
	for _, q := range []float64{0.01, 0.25, 0.5, 0.9, 0.99, 0.999, 1} {
		want := all[int(math.Ceil(q*float64(len(all))))-1]
		if got := h.Quantile(q); got < want || got > want+want/128 {
			t.Errorf("quantile %v is %d, want %d", q, got, want)
		}
	}
}

func TestHistogramExtremes(t *testing.T) {
	var h Histogram
	if got := h.Quantile(0.5); got != 0 {
		t.Errorf("empty: %d", got)
	}
	h.Record(-1)
	h.Record(math.MaxInt64)
	if low, high := h.Quantile(0), h.Quantile(1); low != 0 || high != math.MaxInt64 {
		t.Errorf("got %d to %d", low, high)
	}
}

func TestJain(t *testing.T) {
	for want, shares := range map[float64][]float64{1: {3, 3, 3}, 0.25: {8, 0, 0, 0}, 0.8: {1, 3}, 0: {0, 0}} {
		if got := Jain(shares); got != want {
			t.Errorf("Jain(%v) = %v, want %v", shares, got, want)
		}
	}
}

func TestSummarize(t *testing.T) {
	for want, values := range map[Spread][]float64{{}: nil, {2, 1, 9}: {9, 1, 2}, {3, 1, 9}: {4, 9, 1, 2}} {
		if got := Summarize(values); got != want {
			t.Errorf("Summarize(%v) = %v, want %v", values, got, want)
		}
	}
}
