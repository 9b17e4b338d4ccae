package throttle

import "time"

const (
	maxKeys = 4096
	sampled = 16 // Of the keys in a full table, to find one that matters little.
)

// A table allows each key a burst, and then one try in each interval.
type table struct {
	burst    int
	interval time.Duration
	rested   map[string]time.Time // When a key has its whole burst again.
}

func newTable(burst int, interval time.Duration) *table {
	return &table{burst, interval, map[string]time.Time{}}
}

// wait is zero if key has a try left.
func (t *table) wait(key string) time.Duration {
	rested, known := t.rested[key]
	if !known {
		return 0
	}
	return max(0, time.Until(rested)-time.Duration(t.burst-1)*t.interval)
}

func (t *table) take(key string) {
	rested, known := t.rested[key]
	if !known && len(t.rested) >= maxKeys {
		t.evict()
	}
	if now := time.Now(); rested.Before(now) {
		rested = now
	}
	t.rested[key] = rested.Add(t.interval)
}

func (t *table) giveBack(key string) {
	if rested := t.rested[key].Add(-t.interval); rested.After(time.Now()) {
		t.rested[key] = rested
	} else {
		delete(t.rested, key)
	}
}

// evict spares those who owe most, so that a flood of new keys does not pardon them.
func (t *table) evict() {
	victim, seen := "", 0
	for key, rested := range t.rested {
		if seen == 0 || rested.Before(t.rested[victim]) {
			victim = key
		}
		if seen++; seen == sampled {
			break
		}
	}
	delete(t.rested, victim)
}
