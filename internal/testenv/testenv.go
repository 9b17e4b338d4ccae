// Package testenv holds what tests in several packages share: how to ask for
// something that a fresh machine may lack, and how to wait for a condition.
package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// waitTimeout bounds every wait. It is long because emulated machines are slow.
const waitTimeout = 30 * time.Second

// Missing skips a test that needs something which the machine lacks. When CI=true it fails the test
// instead, so that CI cannot pass by skipping.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs the program %s", name)
	}
	return path
}

// Root ends the test unless it runs as root.
func Root(t testing.TB, purpose string) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "needs root to %s", purpose)
	}
}

// Eventually waits until holds returns true, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); {
		waited := time.Since(start)
		if waited > waitTimeout {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(2*time.Millisecond+waited/8, 100*time.Millisecond)) // Some conditions start a process each time.
	}
}
