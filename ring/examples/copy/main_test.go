package main

import (
	"bytes"
	"crypto/rand"
	"os"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestCopy(t *testing.T) {
	testenv.Ring(t)
	t.Chdir(t.TempDir())
	for _, size := range []int{20*chunkSize + 1, chunkSize, 1, 0} {
		want := make([]byte, size)
		rand.Read(want)
		if err := os.WriteFile("from", want, 0o600); err != nil {
			t.Fatal(err)
		}
		if copyFile("from", "./from") == nil {
			t.Error("copied a file onto itself")
		}
		if err := testenv.WithLockedMemory(t, func() error { return copyFile("from", "to") }); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile("to"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("the copy of %d bytes differs, and has %d (%v)", size, len(got), err)
		}
	}
}
