package upload

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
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

// coarseFolder stores times in steps of 10 ms, as exFAT does.
type coarseFolder struct{ Node }

func (f coarseFolder) OpenFolder(name string) (Node, error) {
	inner, err := f.Node.OpenFolder(name)
	return coarseFolder{inner}, err
}

func (f coarseFolder) SetModTime(name string, when time.Time) error {
	return f.Node.SetModTime(name, when.Truncate(10*time.Millisecond))
}

func (f coarseFolder) Rename(name string, to Node, newName string, replace bool) error {
	return f.Node.Rename(name, to.(coarseFolder).Node, newName, replace)
}

func TestAReplacementOfEqualSizeGetsAnotherTime(t *testing.T) {
	tree := NewTree(coarseFolder{Host(must(os.Open(t.TempDir())))}, &Space{MinFree: -1})
	defer tree.Close()
	when := time.Unix(1e9, 0)
	put := func(name string) time.Time {
		staged := must(tree.Stage(name, Options{}))
		defer staged.Close()
		return must(staged.Publish(nil, when.Add(time.Millisecond))).ModTime
	}
	next := when.Add(10 * time.Millisecond)
	if first, second := put("put"), put("put"); !first.Equal(when) || !second.Equal(next) || !must(tree.Stat("put")).ModTime.Equal(next) {
		t.Errorf("two versions have the times %v and %v", first, second)
	}
	put("old")
	put("new")
	must(Move(End{Tree: tree, Name: "new"}, End{Tree: tree, Name: "old"}))
	if moved := must(tree.Stat("old")).ModTime; !moved.Equal(next) {
		t.Errorf("after a move the time is %v", moved)
	}
}

// A bind mount from the same file system has its parent's device number.
func TestARemovalDoesNotEnterABindMount(t *testing.T) {
	testenv.Root(t, "mount a folder")
	dir, elsewhere := t.TempDir(), t.TempDir()
	write(elsewhere, "precious", "")
	point := filepath.Join(dir, "d/mounted")
	must(0, os.MkdirAll(point, 0o755))
	if err := syscall.Mount(elsewhere, point, "", syscall.MS_BIND, ""); err != nil {
		testenv.Missing(t, "needs to mount a folder: %v", err)
	}
	defer func() { must(0, syscall.Unmount(point, syscall.MNT_DETACH)) }()
	for _, name := range []string{"d", "d/mounted"} {
		err := openTree(t, dir, nil).Remove(name, Guard{})
		if left := filesIn(elsewhere); !errors.Is(err, ErrSpecial) || len(left) != 1 {
			t.Errorf("removing %s gave %v, and left %q", name, err, left)
		}
	}
}
