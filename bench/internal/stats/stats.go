// Package stats holds the lab's arithmetic: latency histograms, medians, fairness, and ratios with
// their confidence intervals.
package stats

import "slices"

// A Spread summarises the rounds of one measurement.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

// Summarize returns the median and extremes of values, or zeros if there are none.
func Summarize(values []float64) Spread {
	n := len(values)
	if n == 0 {
		return Spread{}
	}
	v := slices.Sorted(slices.Values(values))
	return Spread{Median: (v[(n-1)/2] + v[n/2]) / 2, Min: v[0], Max: v[n-1]}
}

// Relative is the furthest round's distance from the median, as a share of it.
func (s Spread) Relative() float64 {
	if s.Median == 0 {
		return 0
	}
	return max(s.Max-s.Median, s.Median-s.Min) / s.Median
}

// Jain returns Jain's fairness index: 1 if all shares are equal, 1/n if one has
// everything, and 0 if nobody has anything.
func Jain(shares []float64) float64 {
	var sum, squares float64
	for _, x := range shares {
		sum += x
		squares += x * x
	}
	if squares == 0 {
		return 0
	}
	return sum * sum / (float64(len(shares)) * squares)
}
