package testenv

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// WithLockedMemory calls try until it gives something other than ENOMEM. All of a user's processes
// share one allowance of locked memory, so the tests of other packages may hold it for a while. If it
// never comes free, the test ends as with Missing.
func WithLockedMemory(t testing.TB, try func() error) error {
	t.Helper()
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		err := try()
		if !errors.Is(err, unix.ENOMEM) {
			return err
		}
		var limit unix.Rlimit
		if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil || limit.Cur < 1<<20 || time.Since(start) > waitTimeout {
			Missing(t, "needs more locked memory, which ulimit -l raises: %v", err)
		}
	}
}
