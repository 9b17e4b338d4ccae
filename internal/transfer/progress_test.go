package transfer

import (
	"testing"
	"time"
)

// watchProgress samples a transfer as a loop does, and looks at it ten times a second.
func watchProgress(length time.Duration, received func(age time.Duration) int64, look func(age time.Duration, rate int64, stalled bool)) {
	var p progress
	for age := sampleInterval / 10; age <= length; age += sampleInterval / 10 {
		now := mark{age, received(age)}
		if age%sampleInterval == 0 {
			p.record(now)
		}
		rate, stalled := p.estimate(now)
		look(age, rate, stalled)
	}
}

// The steps are those of wget --limit-rate on loopback: 126 KiB twice, and then 93 KiB at a time.
func TestASteadyReaderHasASteadyRate(t *testing.T) {
	const buffer, step = 126 << 10, 93 << 10
	for _, want := range []int64{8 << 10, 20 << 10, 100 << 10, 50 << 20} {
		received := func(age time.Duration) int64 {
			read := int64(age.Seconds() * float64(want))
			if read < buffer {
				return buffer
			}
			return 2*buffer + (read-buffer)/step*step
		}
		knownAfter := max(time.Duration(buffer*int64(time.Second)/want)+2*time.Second, 5*time.Second)
		watchProgress(3*time.Minute, received, func(age time.Duration, rate int64, stalled bool) {
			near := want*3/4 <= rate && rate <= want*5/4
			if stalled || age > knownAfter && !near || rate > 2*want {
				t.Fatalf("at %v, a reader of %d a second has the rate %d, stalled %v", age, want, rate, stalled)
			}
		})
	}
}

func TestAReaderThatStopsIsStalledUntilItResumes(t *testing.T) {
	const want, stop, resume = 1 << 20, 10 * time.Second, time.Minute
	received := func(age time.Duration) int64 {
		return int64((min(age, stop) + max(age-resume, 0)).Seconds() * want)
	}
	watchProgress(2*time.Minute, received, func(age time.Duration, rate int64, stalled bool) {
		paused := age > stop+3*time.Second && age <= resume
		recovered := age > resume+10*time.Second
		if stalled != (age >= stop+minStall && age <= resume) || paused && rate != 0 || recovered && rate < want*9/10 {
			t.Fatalf("at %v the rate is %d, stalled %v", age, rate, stalled)
		}
	})
}

func TestABufferThatFillsLateIsNoRate(t *testing.T) {
	received := func(age time.Duration) int64 { return min(int64(age.Seconds()*(64<<10)), 126<<10) }
	watchProgress(6*time.Second, received, func(age time.Duration, rate int64, _ bool) {
		if rate != 0 {
			t.Fatalf("at %v, a client that has read nothing has the rate %d", age, rate)
		}
	})
}
