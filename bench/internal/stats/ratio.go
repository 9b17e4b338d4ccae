package stats

import (
	"math"

	more "github.com/aclements/go-moremath/stats"
)

const confidence = 0.95

// A Ratio is the geometric mean of one series over that of another, with its 95% confidence interval.
// A single round gives the interval from zero to infinity.
type Ratio struct{ Value, Low, High float64 }

// PairedRatio compares positive values that were measured in pairs, so that whatever slowed both of a
// pair cancels out. The interval is Student's, on the logarithms of the pairs' ratios.
func PairedRatio(a, b []float64) Ratio {
	differences := logarithms(a)
	for i := range differences {
		differences[i] -= math.Log(b[i])
	}
	return ratioOf(more.Mean(differences), varianceOfMean(differences), float64(len(a)-1))
}

// UnpairedRatio compares positive values from separate runs. The interval is Welch's, on the logarithms.
func UnpairedRatio(a, b []float64) Ratio {
	a, b = logarithms(a), logarithms(b)
	va, vb := varianceOfMean(a), varianceOfMean(b)
	freedom := float64(min(len(a), len(b)) - 1)
	if freedom > 0 && va+vb > 0 {
		freedom = max(freedom, (va+vb)*(va+vb)/(va*va/float64(len(a)-1)+vb*vb/float64(len(b)-1)))
	}
	return ratioOf(more.Mean(a)-more.Mean(b), va+vb, freedom)
}

// Significant reports whether the interval leaves out 1.
func (r Ratio) Significant() bool { return r.Low > 1 || r.High < 1 }

// Bounded reports whether there were enough rounds for an interval.
func (r Ratio) Bounded() bool { return !math.IsInf(r.High, 1) }

func ratioOf(mean, variance, freedom float64) Ratio {
	margin := math.Inf(1)
	if freedom >= 1 {
		margin = more.InvCDF(more.TDist{V: freedom})((1+confidence)/2) * math.Sqrt(variance)
	}
	return Ratio{math.Exp(mean), math.Exp(mean - margin), math.Exp(mean + margin)}
}

func varianceOfMean(values []float64) float64 { return more.Variance(values) / float64(len(values)) }

func logarithms(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	return logs
}
