package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Touching a mapping beyond the end of its file would kill the process.
func TestAHugeReadOfAShrunkFileIsHarmless(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "shrunk"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	readHugePage(int(file.Fd()), 2<<20)
	if maps, err := os.ReadFile("/proc/self/maps"); err != nil || strings.Contains(string(maps), file.Name()) {
		t.Errorf("the file may still be mapped (error %v)", err)
	}
}
