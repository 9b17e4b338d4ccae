package throttle

import "time"

const (
	maxKeys = 4096
	sampled = 16 // A full table looks at this many keys to choose one to evict.
)

// A table is a token bucket for each key. It allows a burst, and then one try in each interval.
type table struct {
	burst    int
	interval time.Duration
	fullAt   map[string]time.Time // The time at which each key has its whole burst again.
}

func newTable(burst int, interval time.Duration) *table {
	return &table{burst, interval, map[string]time.Time{}}
}

// wait returns how long key must wait for a try, or zero.
func (t *table) wait(key string) time.Duration {
	fullAt, known := t.fullAt[key]
	if !known {
		return 0
	}
	return max(0, time.Until(fullAt)-time.Duration(t.burst-1)*t.interval)
}

func (t *table) take(key string) {
	fullAt, known := t.fullAt[key]
	if !known && len(t.fullAt) >= maxKeys {
		t.evict()
	}
	if now := time.Now(); fullAt.Before(now) {
		fullAt = now
	}
	t.fullAt[key] = fullAt.Add(t.interval)
}

func (t *table) refund(key string) {
	if fullAt := t.fullAt[key].Add(-t.interval); fullAt.After(time.Now()) {
		t.fullAt[key] = fullAt
	} else {
		delete(t.fullAt, key)
	}
}

// evict removes the sampled key that is nearest to a full bucket, so that a flood of new keys does not
// reset those that are throttled.
func (t *table) evict() {
	chosen, seen := "", 0
	for key, fullAt := range t.fullAt {
		if seen == 0 || fullAt.Before(t.fullAt[chosen]) {
			chosen = key
		}
		seen++
		if seen == sampled {
			break
		}
	}
	delete(t.fullAt, chosen)
}
