package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestIntervalsCoverTheTruth(t *testing.T) {
	const runs, rounds, truth = 1000, 6, 1.1
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(sigma float64) float64 { return math.Exp(sigma * random.NormFloat64()) }
	var paired, unpaired, found int
	for range runs {
		var a, b, separate []float64
		for range rounds {
			drift := noise(0.2)
			a, b, separate = append(a, truth*drift*noise(0.02)), append(b, drift*noise(0.02)), append(separate, noise(0.1))
		}
		if r := PairedRatio(a, b); r.Low < truth && truth < r.High {
			paired++
		}
		if r := UnpairedRatio(a, separate); r.Low < truth && truth < r.High {
			unpaired++
		}
		if PairedRatio(a, b).Significant() {
			found++
		}
	}
	if min(paired, unpaired) < 930 || max(paired, unpaired) > 975 || found < 990 {
		t.Errorf("of %d runs, %d paired and %d unpaired intervals held the truth, and %d found the gain", runs, paired, unpaired, found)
	}
}
