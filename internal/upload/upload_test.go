package upload

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openTree(t *testing.T, dir string, space *Space) *Tree {
	tree := NewTree(Host(must(os.Open(dir))), space)
	t.Cleanup(tree.Close)
	return tree
}

func TestSweepRemovesOnlyWhatNobodyUses(t *testing.T) {
	dir := t.TempDir()
	tree := openTree(t, dir, &Space{MinFree: -1})
	live := must(tree.Stage("d/live", Options{MakeFolders: true}))
	defer live.Close()
	_ = must(tree.Stage("d/dead", Options{})).file.Close() // This is what the end of a process does.
	must(tree.Stage("d/kept", Options{KeepAs: "young"})).Close()
	must(tree.Stage("d/kept", Options{KeepAs: "old"})).Close()

	openTree(t, dir, &Space{}).Sweep(t.Context(), func(k Kept) bool { return k.Folder == "d" && k.ID == "old" })
	if left := must(os.ReadDir(filepath.Join(dir, "d"))); len(left) != 2 {
		t.Errorf("the sweep left %v", left)
	}
	resumed := must(tree.Resume("d/kept", "young"))
	defer resumed.Close()
	if _, err := tree.Resume("d/kept", "young"); !errors.Is(err, ErrInUse) {
		t.Errorf("a second Resume gave %v", err)
	}
	if mode := must(live.Publish(nil, time.Time{})).Mode; mode&0o113 != 0 {
		t.Errorf("the mode is %v", mode)
	}
}

func TestOneOfManyWritersMeetsACondition(t *testing.T) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	unchanged := mustBe(must(openTree(t, dir, nil).Stat("file")))
	must(0, os.Link(filepath.Join(dir, "file"), filepath.Join(dir, "first"))) // Its inode is then not used again.
	var (
		writers sync.WaitGroup
		won     atomic.Int32
	)
	for range 16 {
		staged := must(openTree(t, dir, &Space{MinFree: -1}).Stage("file", Options{}))
		writers.Go(func() {
			defer staged.Close()
			if result, err := staged.Publish(unchanged, time.Time{}); err == nil && result.Mode == 0o600 {
				won.Add(1)
			}
		})
	}
	writers.Wait()
	if won.Load() != 1 {
		t.Errorf("%d writers replaced the file and kept it private", won.Load())
	}
}

// smallDisk is a file on a disk whose free space a test sets.
type smallDisk struct {
	Node
	free int64
}

func (d *smallDisk) Space() (free, total int64, err error) { return d.free, 100 << 20, nil }

func (d *smallDisk) WriteAt(p []byte, _ int64) (int, error) {
	d.free -= int64(len(p))
	return len(p), nil
}

func TestATwentiethOfASmallDiskStaysFree(t *testing.T) {
	space := &Space{MinFree: -1}
	staged := must(openTree(t, t.TempDir(), space).Stage("file", Options{}))
	defer staged.Close()
	space.MinFree, staged.file = 0, &smallDisk{staged.file, 6 << 20}
	if room := must(staged.Room()); room != 1<<20 {
		t.Errorf("the room is %d", room)
	}
	reserveErr := staged.Reserve(1<<20 + 1)
	fillErr := staged.Fill(strings.NewReader(strings.Repeat("x", 3<<20)))
	_, publishErr := staged.Publish(nil, time.Time{})
	for i, err := range []error{reserveErr, fillErr, publishErr} {
		if !errors.Is(err, ErrNoSpace) {
			t.Errorf("step %d gave %v", i, err)
		}
	}
}

// A hungDisk is a file on another device, whose reservation lasts until it is released.
type hungDisk struct {
	Node
	entered, release chan struct{}
}

func (d hungDisk) Stat() (Info, error) {
	info, err := d.Node.Stat()
	info.Device++
	return info, err
}

func (d hungDisk) Allocate(int64, bool) error {
	close(d.entered)
	<-d.release
	return nil
}

func TestAHungDiskDoesNotDelayReservationsOnAnother(t *testing.T) {
	tree := openTree(t, t.TempDir(), &Space{MinFree: -1})
	stuck, other := must(tree.Stage("stuck", Options{})), must(tree.Stage("other", Options{}))
	defer stuck.Close()
	defer other.Close()
	disk := hungDisk{stuck.file, make(chan struct{}), make(chan struct{})}
	stuck.file = disk
	var reserving sync.WaitGroup
	defer reserving.Wait()
	defer close(disk.release)
	reserving.Go(func() { _ = stuck.Reserve(1) })
	<-disk.entered
	var reserved atomic.Bool
	reserving.Go(func() { reserved.Store(other.Reserve(1) == nil) })
	testenv.Eventually(t, "the other file has its space", reserved.Load)
}
