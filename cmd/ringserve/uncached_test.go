package main

import (
	"os"
	"testing"

	"github.com/ringserve/ringserve/internal/fusetest"
)

// FUSE cannot be asked what it has cached, and counts no input for its reader.
func TestUncachedFilesOnFUSEAreScheduled(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Mkdir(f.path("fuse"), 0o755))
		fusetest.Mount(t, f.path("fuse"), map[string]string{"big": noise()})
		sent := f.ringserve(f.path("fuse")).download().report("bytes sent")
		if sent["copy"]+sent["direct"] == 0 {
			t.Errorf("the scheduler read nothing: %v", sent)
		}
	})
}
