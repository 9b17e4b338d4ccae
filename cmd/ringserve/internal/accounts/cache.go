package accounts

import (
	"errors"
	"sync"
	"time"
)

const (
	// freshFor is how long a revocation can go unnoticed.
	freshFor        = time.Second
	maxCacheEntries = 4096
)

var errCheckFailed = errors.New("the check did not finish")

// A credentialCache lets requests with the same credential share one check. It keeps only successful
// results.
type credentialCache struct {
	mu      sync.Mutex
	entries map[string]*checkResult
}

type checkResult struct {
	began time.Time
	done  chan struct{}
	value string
	err   error
}

// get calls check if there is no fresh value, and passes it the stale one, if any.
func (m *credentialCache) get(key string, check func(stale string) (string, error)) (string, error) {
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
	// The result is a refusal until check returns, so a panic admits nobody.
	next := &checkResult{began: time.Now(), done: make(chan struct{}), err: errCheckFailed}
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

func (m *credentialCache) put(key string, v *checkResult) {
	if m.entries == nil {
		m.entries = map[string]*checkResult{}
	}
	m.entries[key] = v
	for other := range m.entries { // In random order.
		if len(m.entries) <= maxCacheEntries {
			break
		}
		delete(m.entries, other)
	}
}

func (m *credentialCache) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

func (v *checkResult) finished() bool {
	select {
	case <-v.done:
		return true
	default:
		return false
	}
}
