package upload

import (
	"errors"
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
