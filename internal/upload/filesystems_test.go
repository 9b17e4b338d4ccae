package upload

import (
	"errors"
	"math"
	"os"
	"syscall"
	"testing"
)

// Nothing in procfs can be synced.
func TestOnlyAFolderMayLackSync(t *testing.T) {
	folder := Host(must(os.Open("/proc")))
	defer folder.Close()
	file := must(folder.OpenFile("version", os.O_RDONLY, 0))
	defer file.Close()
	if err := folder.Sync(); err != nil {
		t.Errorf("the folder's sync gave %v", err)
	}
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("the file's sync gave %v", err)
	}
}

func TestAHugeDiskIsNotFull(t *testing.T) {
	for _, c := range []struct {
		blocks, unit uint64
		want         int64
	}{
		{0, 0, 0},
		{3, 4096, 3 * 4096},
		{1<<40 - 1, 16 << 20, math.MaxInt64}, // s3fs reports 16 EiB.
		{1 << 62, 4096, math.MaxInt64},
	} {
		if got := bytesIn(c.blocks, c.unit); got != c.want {
			t.Errorf("%d blocks of %d bytes make %d", c.blocks, c.unit, got)
		}
	}
}
