package upload

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

func write(dir, name, content string) {
	path := filepath.Join(dir, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(content), 0o644))
}

func TestAMoveChecksANameThatArrivesMeanwhile(t *testing.T) {
	dir := t.TempDir()
	write(dir, "from/inner/early", "")
	tree := openTree(t, dir, &Space{MinFree: -1})
	refuseLate := func(name string) error {
		if name == "inner/late" {
			return fs.ErrPermission
		}
		return nil
	}
	// The destination's condition is first tested when the source has been read.
	arrive := sync.OnceFunc(func() { write(dir, "from/inner/late", "") })
	_, err := Move(End{tree, "from", Guard{Allows: refuseLate}}, End{tree, "to", Guard{Condition: func(Info) error {
		arrive()
		return nil
	}}})
	if left := filesIn(dir); !errors.Is(err, fs.ErrPermission) || !slices.Equal(left, []string{"from/inner/early", "from/inner/late"}) {
		t.Errorf("the move gave %v, and left %q", err, left)
	}
}

func TestNothingIsAddedToAFolderThatHasBeenMoved(t *testing.T) {
	for what, add := range map[string]func(*Tree) error{
		"a folder": func(tree *Tree) error { return tree.MakeFolder("from/new") },
		"a moved file": func(tree *Tree) error {
			_, err := Move(End{Tree: tree, Name: "other"}, End{Tree: tree, Name: "from/new"})
			return err
		},
		"an upload": func(tree *Tree) error {
			permit := tree.Permit
			tree.Permit = nil
			staged := must(tree.Stage("from/new", Options{}))
			defer staged.Close()
			tree.Permit = permit
			_, err := staged.Publish(nil, time.Time{})
			return err
		},
	} {
		dir := t.TempDir()
		write(dir, "from/early", "")
		write(dir, "other", "")
		tree := openTree(t, dir, &Space{MinFree: -1})
		moveAway := sync.OnceFunc(func() {
			must(0, os.Rename(filepath.Join(dir, "from"), filepath.Join(dir, "to")))
			must(0, os.Mkdir(filepath.Join(dir, "from"), 0o755))
		})
		tree.Permit = func(string, Info, bool) bool { // It is asked when the folder has been opened.
			moveAway()
			return true
		}
		err := add(tree)
		if added := must(tree.Stat("to/new")); !errors.Is(err, ErrNoFolder) || added.Kind != Missing {
			t.Errorf("%s gave %v, and the moved folder has %+v", what, err, added)
		}
	}
}

func TestNothingCanBeAddedDuringAMovesLastCheck(t *testing.T) {
	dir := t.TempDir()
	write(dir, "from/file", "")
	tree := openTree(t, dir, &Space{MinFree: -1})
	adding, couldAdd := &tree.space.locksOf(must(tree.Stat("from")).Device).adding, true
	must(Move(End{tree, "from", Guard{Allows: func(string) error {
		couldAdd = adding.TryRLock()
		if couldAdd {
			adding.RUnlock()
		}
		return nil
	}}}, End{Tree: tree, Name: "to"}))
	if couldAdd {
		t.Error("a name could have been added after the last check")
	}
}

// A copyingFolder refuses to rename anything but a staged file, as if each move were to another mount.
// It reports each refusal, each publishing and each removal.
type copyingFolder struct {
	Node
	report func(step, name string)
}

func (f copyingFolder) OpenFolder(name string) (Node, error) {
	inner, err := f.Node.OpenFolder(name)
	return copyingFolder{inner, f.report}, err
}

func (f copyingFolder) Rename(name string, to Node, newName string, replace bool) error {
	if !IsStaged([]byte(name)) {
		f.report("refuse", name)
		return syscall.EXDEV
	}
	f.report("publish", newName)
	return f.Node.Rename(name, to.(copyingFolder).Node, newName, replace)
}

func (f copyingFolder) Remove(name string, kind Kind) error {
	f.report("remove", name)
	return f.Node.Remove(name, kind)
}

func TestAMoveByCopyingKeepsAFileThatChanges(t *testing.T) {
	for _, changeAt := range []string{"refuse", "publish", "remove"} {
		dir := t.TempDir()
		write(dir, "from/a", "the first")
		write(dir, "from/b", "the first")
		changed := ""
		report := func(step, name string) {
			if step != changeAt || changed != "" {
				return
			}
			changed = "a"
			if name == "a" && step == "remove" || name == "b" && step == "publish" {
				changed = "b" // It has been copied, and has not been removed yet.
			}
			write(dir, "from/"+changed, "new")
		}
		tree := NewTree(copyingFolder{Host(must(os.Open(dir))), report}, &Space{MinFree: -1})
		_, err := Move(End{Tree: tree, Name: "from"}, End{Tree: tree, Name: "to"})
		tree.Close()
		source, _ := os.ReadFile(filepath.Join(dir, "from", changed))
		copied, missing := os.ReadFile(filepath.Join(dir, "to", changed))
		if !errors.Is(err, ErrChanged) || string(source) != "new" || missing == nil && string(copied) != "the first" {
			t.Errorf("a change at %q gave %v, with %q at the source and %q at the destination", changeAt, err, source, copied)
		}
	}
}

func TestAMoveByCopyingWidensNoPermissions(t *testing.T) {
	dir := t.TempDir()
	write(dir, "from/inner/file", "")
	modes := map[string]fs.FileMode{".": 0o700, "inner": 0o700, "inner/file": 0o600}
	for name, mode := range modes {
		must(0, os.Chmod(filepath.Join(dir, "from", name), mode))
	}
	tree := NewTree(copyingFolder{Host(must(os.Open(dir))), func(_, _ string) {}}, &Space{MinFree: -1})
	defer tree.Close()
	must(Move(End{Tree: tree, Name: "from"}, End{Tree: tree, Name: "to"}))
	for name, want := range modes {
		if got := must(os.Stat(filepath.Join(dir, "to", name))).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
}

func TestNothingIsMovedOutOfAFolderThatHasBeenMoved(t *testing.T) {
	dir := t.TempDir()
	write(dir, "from/inner/early", "")
	tree := openTree(t, dir, &Space{MinFree: -1})
	moveAway := sync.OnceFunc(func() {
		must(0, os.Rename(filepath.Join(dir, "from"), filepath.Join(dir, "private")))
		write(dir, "private/inner/late", "")
	})
	_, err := Move(End{Tree: tree, Name: "from/inner"}, End{tree, "to", Guard{Condition: func(Info) error {
		moveAway()
		return nil
	}}})
	if left := filesIn(dir); !errors.Is(err, ErrChanged) || !slices.Equal(left, []string{"private/inner/early", "private/inner/late"}) {
		t.Errorf("the move gave %v, and left %q", err, left)
	}
}
