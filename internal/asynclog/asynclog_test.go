package asynclog

import (
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// A disk is a writer that waits until its gate is closed, and fails while it is full.
type disk struct {
	gate chan struct{}
	mu   sync.Mutex
	text strings.Builder
	full bool
}

func (d *disk) Write(p []byte) (int, error) {
	<-d.gate
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full {
		return 0, syscall.ENOSPC
	}
	return d.text.Write(p)
}

func (d *disk) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.String()
}

// withLogger runs a test on a fake clock. It fails if a goroutine is left.
func withLogger(t *testing.T, test func(t *testing.T, logger *slog.Logger, flush func(), out *disk)) {
	synctest.Test(t, func(t *testing.T) {
		out := &disk{gate: make(chan struct{})}
		logger, flush := New(slog.New(slog.NewTextHandler(out, nil)))
		defer flush()
		test(t, logger, flush, out)
	})
}

func TestRecordsPassUnchanged(t *testing.T) {
	withLogger(t, func(t *testing.T, logger *slog.Logger, flush func(), out *disk) {
		view := []byte("old")
		logger.Info("first")
		logger.Debug("below the level")
		logger.With("a", 1).WithGroup("g").Warn("second", "path", view, slog.Group("h", "path", view))
		copy(view, "new")
		close(out.gate)
		flush()
		logger.Error("too late")
		lines := strings.Split(out.String(), "\n")
		if len(lines) != 3 || !strings.HasSuffix(lines[1], `level=WARN msg=second a=1 g.path="old" g.h.path="old"`) {
			t.Errorf("got\n%s", out)
		}
	})
}

func TestBlockedTarget(t *testing.T) {
	withLogger(t, func(t *testing.T, logger *slog.Logger, _ func(), out *disk) {
		logger.Info("line")
		synctest.Wait()
		for range queueLength + 7 {
			logger.Info("line")
		}
		close(out.gate)
		synctest.Wait()
		if n := strings.Count(out.String(), "msg=line"); n != queueLength+1 || strings.Count(out.String(), `dropped" lines=7`) != 1 {
			t.Errorf("%d lines, starting\n%.300s", n, out)
		}
	})
}

func TestFailedWritesAreCounted(t *testing.T) {
	withLogger(t, func(t *testing.T, logger *slog.Logger, _ func(), out *disk) {
		out.full = true
		close(out.gate)
		logger.Info("lost")
		logger.Info("lost")
		synctest.Wait()
		out.full = false
		logger.Info("kept")
		synctest.Wait()
		if !strings.Contains(out.String(), `dropped" lines=2`) {
			t.Errorf("got\n%s", out)
		}
	})
}

func TestFlushGivesUp(t *testing.T) {
	withLogger(t, func(t *testing.T, logger *slog.Logger, flush func(), out *disk) {
		logger.Info("stuck")
		logger.Info("abandoned")
		began := time.Now()
		flush()
		close(out.gate)
		synctest.Wait()
		if time.Since(began) != flushTimeout || strings.Contains(out.String(), "abandoned") {
			t.Errorf("took %v and wrote\n%s", time.Since(began), out)
		}
	})
}
