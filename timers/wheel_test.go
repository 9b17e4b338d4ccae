package timers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ringserve/ringserve/timers"
)

func Example() {
	var wheel timers.Wheel[string]
	wheel.Set(&timers.Timer[string]{Value: "idle"}, time.Minute)
	wheel.Set(&timers.Timer[string]{Value: "head"}, 10*time.Second)

	// A real loop would sleep until now, or until something else happens.
	for now, ok := wheel.Next(); ok; now, ok = wheel.Next() {
		for t := wheel.Expired(now); t != nil; t = wheel.Expired(now) {
			fmt.Println(now, t.Value)
		}
	}
	// Output:
	// 10s head
	// 1m0s idle
}

func TestWheelAgreesWithAMap(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		span := func() time.Duration { return time.Duration(random.Int64N(1 << (15 + random.IntN(35)))) }
		var (
			wheel timers.Wheel[int]
			all   [64]timers.Timer[int]
			due   = map[int]time.Duration{}
			now   time.Duration
		)
		for range 2000 {
			switch i := random.IntN(len(all)); random.IntN(4) {
			case 0:
				wheel.Stop(&all[i])
				delete(due, i)
			case 1:
				now += span() / 8
				for timer := wheel.Expired(now); timer != nil; timer = wheel.Expired(now) {
					if at, set := due[timer.Value]; !set || at > now {
						t.Fatalf("seed %d: timer for %v (set: %t) expired at %v", seed, at, set, now)
					}
					delete(due, timer.Value)
				}
			default:
				all[i].Value, due[i] = i, now+span()
				wheel.Set(&all[i], due[i])
			}
			next, pending := wheel.Next()
			if pending != (len(due) > 0) {
				t.Fatalf("seed %d: Next says %t with %d timers set", seed, pending, len(due))
			}
			for _, at := range due {
				if late := at + timers.Resolution; late <= now || late <= next {
					t.Fatalf("seed %d: timer for %v still waits at %v, next call at %v", seed, at, now, next)
				}
			}
		}
	}
}

func TestExtremeTimes(t *testing.T) {
	var wheel timers.Wheel[int]
	var past, never timers.Timer[int]
	wheel.Expired(time.Hour)
	wheel.Set(&past, -time.Second)
	wheel.Set(&never, math.MaxInt64)
	if got := wheel.Expired(time.Hour); got != &past {
		t.Errorf("a timer in the past did not expire at once")
	}
	if wheel.Expired(math.MaxInt64/2) != nil {
		t.Errorf("the latest possible timer expired early")
	}
}

func TestNoAllocation(t *testing.T) {
	var wheel timers.Wheel[int]
	var timer timers.Timer[int]
	var now time.Duration
	if n := testing.AllocsPerRun(100, func() {
		now += time.Minute
		wheel.Set(&timer, now)
		wheel.Expired(now)
	}); n != 0 {
		t.Errorf("%v allocations to set and expire a timer", n)
	}
}
