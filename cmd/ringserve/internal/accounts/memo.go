package accounts

import (
	"errors"
	"sync"
	"time"
)

const (
	// freshFor is how long a revocation can go unnoticed.
	freshFor = time.Second
	maxMemos = 4096
)

var errCheckFailed = errors.New("the check did not finish")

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
	// The verdict is a refusal until check returns, so a panic admits nobody.
	next := &verdict{began: time.Now(), done: make(chan struct{}), err: errCheckFailed}
	m.put(key, next)
	m.mu.Unlock()

	defer func() {
		if next.err != nil {
			m.forget(key)
		}
		close(next.done)
	}()
	next.value, next.err = check(stale)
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
