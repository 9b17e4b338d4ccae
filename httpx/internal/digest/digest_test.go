package digest

import (
	"crypto/sha256"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, busy func(uint64) bool) (*Digests, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	return New(file, busy, slog.New(slog.DiscardHandler))
}

// Every later release must read this.
const version1 = "ringserve-digests 1\n" +
	"65024 12 3 1700000000 5 1700000001 6 ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\n" +
	"65024 13 3 17000"

func TestVersion1OpensAndATornLineSpoilsNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "digests")
	must(t, os.WriteFile(path, []byte(version1), 0o600))
	d, err := open(t, path, nil)
	must(t, err)
	added := Version{Inode: 1 << 63, Changed: unix.Timespec{Sec: 9}}
	d.add(added, Sum{1})

	d, err = open(t, path, nil)
	must(t, err)
	stored, _ := d.Find(Version{65024, 12, 3, unix.Timespec{Sec: 1700000000, Nsec: 5}, unix.Timespec{Sec: 1700000001, Nsec: 6}})
	if again, _ := d.Find(added); stored != sha256.Sum256([]byte("abc")) || again != (Sum{1}) || len(d.newer) != 2 {
		t.Errorf("it holds %x", d.newer)
	}
}

func TestAnotherFileIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	must(t, os.WriteFile(path, []byte("precious"), 0o600))
	_, err := open(t, path, nil)
	if text, _ := os.ReadFile(path); err == nil || string(text) != "precious" {
		t.Errorf("it holds %q, error %v", text, err)
	}
}

func TestOldDigestsAreForgotten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "digests")
	d, err := open(t, path, nil)
	must(t, err)
	d.generation = 10
	version := func(n int) Version { return Version{Inode: uint64(n), Changed: unix.Timespec{Sec: 9}} }
	for n := range 35 {
		d.add(version(n), Sum{byte(n)})
	}
	text, _ := os.ReadFile(path)
	_, oldKnown := d.Find(version(19))
	if sum, _ := d.Find(version(20)); oldKnown || sum != (Sum{20}) || strings.Count(string(text), "\n") != 16 {
		t.Errorf("the file is\n%s", text)
	}
}

func TestReadsYieldAndAChangeIsSeen(t *testing.T) {
	dir, content := t.TempDir(), strings.Repeat("0123456789", 250_001)
	path := filepath.Join(dir, "file")
	root, err := files.OpenRoot(dir, "")
	must(t, err)
	defer root.Close()
	for _, edits := range []bool{true, false} {
		must(t, os.WriteFile(path, []byte(content), 0o644))
		v, _, err := Stat(unix.AT_FDCWD, path, 0)
		must(t, err)
		var asked atomic.Int32
		d, _ := New(nil, func(uint64) bool {
			n := asked.Add(1)
			if n == 5 && edits { // This edit comes after the first read, and keeps the size and mtime.
				_ = os.WriteFile(path, []byte("x"+content[1:]), 0o644)
				_ = unix.UtimesNano(path, []unix.Timespec{v.Modified, v.Modified})
			}
			return n%3 != 0
		}, slog.New(slog.DiscardHandler))
		sum, err := d.Await(t.Context(), v, root, []byte("file"))
		if edits && !errors.Is(err, ErrChanged) || !edits && (sum != sha256.Sum256([]byte(content)) || asked.Load() != 9) {
			t.Errorf("edited %v: %x, error %v, after asking %d times", edits, sum, err, asked.Load())
		}
	}
}
