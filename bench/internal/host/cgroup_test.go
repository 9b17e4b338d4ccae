package host

import (
	"os"
	"path/filepath"
	"testing"
)

// The files of cgroup v2 are mocked, since a machine has only one version.
func TestCgroupV2(t *testing.T) {
	put := func(name, text string) {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir()
	unified, own := []mount{{root: "/", point: root, kind: "cgroup2"}}, "0::/user/shell\n"
	put(root+"/user/cgroup.subtree_control", "memory pids\n")
	if _, err := placeCgroup(unified, own); err == nil {
		t.Error("placed a cgroup without the io controller")
	}
	put(root+"/cgroup.subtree_control", "cpu io memory\n")
	g, err := placeCgroup(unified, own)
	if err != nil || len(g.Dirs()) != 1 || filepath.Dir(g.io) != root {
		t.Fatal(g, err)
	}
	g.disk.number = "8:1"
	put(g.io+"/io.max", "")
	put(g.io+"/memory.max", "")
	put(g.io+"/io.stat", "8:16 rbytes=1 rios=1\n8:1 rbytes=4096 wbytes=9 rios=2 wios=9\n")
	if err := g.limit(Budget{100, 20, 3}); err != nil {
		t.Fatal(err)
	}
	if io, memory := read(g.io+"/io.max"), read(g.io+"/memory.max"); io != "8:1 rbps=100 riops=20" || memory != "3" {
		t.Errorf("limits are %q and %q", io, memory)
	}
	if bytes, operations := g.Reads(); bytes != 4096 || operations != 2 {
		t.Errorf("read %d bytes in %d operations", bytes, operations)
	}
}
