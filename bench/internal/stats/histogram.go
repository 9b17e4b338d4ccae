package stats

import (
	"encoding/json"
	"math"
	"math/bits"
	"time"
)

// precision gives each power of two 128 buckets, so an error below 0.8%.
const precision = 7

// A Histogram counts durations without allocating. The zero value is empty.
type Histogram struct {
	buckets [(64 - precision) << precision]int64
	count   int64
	longest time.Duration
}

// Record counts d once.
func (h *Histogram) Record(d time.Duration) {
	d = max(d, 0)
	shift := max(bits.Len64(uint64(d))-precision-1, 0)
	h.buckets[shift<<precision+int(d>>shift)]++
	h.count++
	h.longest = max(h.longest, d)
}

// Merge adds what other has counted.
func (h *Histogram) Merge(other *Histogram) {
	for i := range other.buckets {
		h.buckets[i] += other.buckets[i]
	}
	h.count += other.count
	h.longest = max(h.longest, other.longest)
}

// savedHistogram is a Histogram in JSON.
type savedHistogram struct {
	Buckets *[(64 - precision) << precision]int64
	Count   *int64
	Longest *time.Duration
}

// MarshalJSON lets a histogram pass between machines.
func (h *Histogram) MarshalJSON() ([]byte, error) {
	return json.Marshal(savedHistogram{&h.buckets, &h.count, &h.longest})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (h *Histogram) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &savedHistogram{&h.buckets, &h.count, &h.longest})
}

// Count is the number of durations recorded.
func (h *Histogram) Count() int64 { return h.count }

// Quantile returns the duration that the share q did not exceed, rounded up.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := max(int64(math.Ceil(q*float64(h.count))), 1)
	for i := range h.buckets {
		rank -= h.buckets[i]
		if rank <= 0 {
			shift := max(i>>precision-1, 0)
			return min(time.Duration(i-shift<<precision+1)<<shift-1, h.longest)
		}
	}
	return 0
}
