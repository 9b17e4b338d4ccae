package sim_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// A tree is real files, which every run of a test shares.
type tree struct {
	root    string
	content map[string][]byte
}

func newTree(t testing.TB, sizes map[string]int) *tree {
	tr := &tree{root: t.TempDir(), content: map[string][]byte{}}
	for name, size := range sizes {
		tr.write(t, name, size)
	}
	return tr
}

// write makes a file whose bytes follow from its name, and returns them.
func (tr *tree) write(t testing.TB, name string, size int) []byte {
	var key [32]byte
	copy(key[:], name)
	tr.content[name] = make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(tr.content[name])
	must(t, os.MkdirAll(filepath.Dir(tr.path(name)), 0o755))
	must(t, os.WriteFile(tr.path(name), tr.content[name], 0o644))
	return tr.content[name]
}

func (tr *tree) path(name string) string { return filepath.Join(tr.root, name) }

func (tr *tree) link(t testing.TB, name, target string) {
	must(t, os.Symlink(target, tr.path(name)))
	tr.content[name] = tr.content[target]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
