package accounts

import (
	"sync"
	"time"
)

const (
	// freshFor is how long a revocation can go unnoticed.
	freshFor = time.Second
	maxMemos = 4096
)

// A memo shares the check of one credential among the requests that bring it. It keeps only what was accepted.
type memo struct {
	mu      sync.Mutex
	entries map[string]*verdict
}

type verdict struct {
	began time.Time
	done  chan struct{}
	value string
	err   error
}

// get calls check if there is no fresh value, and passes it the stale one, if any.
func (m *memo) get(key string, check func(stale string) (string, error)) (string, error) {
	m.mu.Lock()
	last, stale := m.entries[key], ""
	if last != nil {
		if !last.finished() || time.Since(last.began) < freshFor {
			m.mu.Unlock()
			<-last.done
			return last.value, last.err
		}
		stale = last.value
	}
	next := &verdict{began: time.Now(), done: make(chan struct{})}
	m.put(key, next)
	m.mu.Unlock()

	defer close(next.done)
	if next.value, next.err = check(stale); next.err != nil {
		m.forget(key)
	}
	return next.value, next.err
}

func (m *memo) put(key string, v *verdict) {
	if m.entries == nil {
		m.entries = map[string]*verdict{}
	}
	m.entries[key] = v
	for other := range m.entries { // In random order.
		if len(m.entries) <= maxMemos {
			break
		}
		delete(m.entries, other)
	}
}

func (m *memo) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

func (v *verdict) finished() bool {
	select {
	case <-v.done:
		return true
	default:
		return false
	}
}
