package testenv

import "testing"

// Long skips the test under -short. The reason completes "it ...".
func Long(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("left out by -short: it " + reason)
	}
}
