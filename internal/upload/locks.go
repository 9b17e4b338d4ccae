package upload

import (
	"context"
	"time"
)

// lockTimeout is far above the time for which this package holds a folder's lock.
const lockTimeout = 10 * time.Second

// withLock runs change while it holds the lock of each folder. It never waits with a lock, so it cannot deadlock.
func withLock(change func() error, folders ...Node) error {
	deadline := time.Now().Add(lockTimeout)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		if ran, err := tryWithLock(change, folders); ran || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return ErrLocked
		}
		time.Sleep(pause)
	}
}

func tryWithLock(change func() error, folders []Node) (ran bool, err error) {
	if len(folders) == 0 {
		return true, change()
	}
	if locked, err := folders[0].TryLock(); !locked {
		return false, err
	}
	defer folders[0].Unlock()
	return tryWithLock(change, folders[1:])
}

// awaitLock takes the lock of a record or a claim, or returns ErrBusy.
func awaitLock(ctx context.Context, file Node) error {
	deadline := time.Now().Add(takeTimeout)
	for {
		if locked, err := file.TryLock(); locked || err != nil {
			return err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return ErrBusy
		}
		time.Sleep(5 * time.Millisecond)
	}
}
