package beneath

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mountType returns the type of the file system that dir is on, from the table of mounts.
func mountType(t *testing.T, dir string) (kind string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		t.Fatal(err)
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		t.Fatal(err)
	}
	longest := 0
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		point := strings.TrimSuffix(fields[1], "/") + "/"
		if strings.HasPrefix(dir+"/", point) && len(point) >= longest {
			longest, kind = len(point), fields[2]
		}
	}
	return kind
}

// On 9p, statfs gives the type of the host's file system.
func TestClassAgreesWithTheTableOfMounts(t *testing.T) {
	classes := map[string]Class{"ext4": Local, "xfs": Local, "btrfs": Local, "tmpfs": Memory, "overlay": Buffered, "9p": Foreign, "proc": Foreign}
	for _, dir := range []string{t.TempDir(), "/dev/shm", "/proc"} {
		kind := mountType(t, dir)
		want, known := classes[kind]
		if !known {
			continue
		}
		root, err := OpenRoot(dir, Inside)
		if err != nil {
			t.Fatal(err)
		}
		if root.Class != want || root.Inline && want == Foreign {
			t.Errorf("%s on %s has class %d, inline %t; want class %d", dir, kind, root.Class, root.Inline, want)
		}
		root.Close()
	}
}
