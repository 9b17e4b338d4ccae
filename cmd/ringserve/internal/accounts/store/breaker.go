package store

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const retryAfter = 500 * time.Millisecond

// errUnchanged ends a write that had no row to change. It does not show that the database can be written.
var errUnchanged = errors.New("no row was changed")

// A breaker is a circuit breaker. After a failure it lets one call at a time try the database, and the
// rest fail at once.
type breaker struct {
	log                         *slog.Logger
	failMessage, recoverMessage string

	mu      sync.Mutex
	failure error     // The error of the last call, if it failed.
	retry   time.Time // Until then, calls repeat the failure.
}

// allow returns nil if the caller may try the database, for at most timeout. Otherwise it returns the
// last failure.
func (b *breaker) allow(timeout time.Duration) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure != nil {
		if time.Now().Before(b.retry) {
			return b.failure
		}
		b.retry = time.Now().Add(timeout)
	}
	return nil
}

// record notes how a call ended, and wraps any error but errUnchanged in ErrUnavailable.
func (b *breaker) record(err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case errors.Is(err, errUnchanged):
		b.retry = time.Time{}
		return err
	case err != nil && b.failure == nil:
		b.log.Error(b.failMessage, "error", err)
	case err == nil && b.failure != nil:
		b.log.Info(b.recoverMessage)
	}
	b.failure = nil
	if err != nil {
		b.failure, b.retry = fmt.Errorf("%w: %w", ErrUnavailable, err), time.Now().Add(retryAfter)
	}
	return b.failure
}
