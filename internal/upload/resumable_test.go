package upload

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// These are version 1 of the stored form, for the secret "secret". They must never change.
const (
	frozenID     = "2bb80d537b1da3e38bd30361aa855686"
	frozenClaim  = "0392f5df9768b19b6a0a46991f222553-5-" + frozenID
	frozenRecord = `ringserve-upload 1
{"name":"d/file","length":5,"owner":"ada","metadata":"filename ZC9maWxl","if_match":null,"if_none_match":"Kg==","if_unmodified_since":null,"made_folders":1}
0000000000000000002 0000000000000000003 4102444800000000000 63f21379
0000000000000000001 0000000000000000002 4102444799000000000 eaadad7b
`
)

// storeFrozen lays out an upload whose kept file has one byte more than is committed.
func storeFrozen(t *testing.T, record string) (tree *Tree, dir string) {
	dir = t.TempDir()
	for name, content := range map[string]string{
		".ringserve-upload-state/" + frozenID:           record,
		".ringserve-upload-state/claims/" + frozenClaim: "",
		"d/.ringserve-upload-kept-" + frozenID:          "abcx",
	} {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		must(0, os.WriteFile(path, []byte(content), 0o644))
		must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-2*lifetime)))
	}
	return openTree(t, dir, &Space{MinFree: -1}), dir
}

func filesIn(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func TestVersion1IsResumed(t *testing.T) {
	torn := strings.Replace(frozenRecord, "0000000000000000003", "0000000000000000004", 1)
	for record, offset := range map[string]int64{frozenRecord: 3, torn: 2} {
		tree, dir := storeFrozen(t, record)
		u := must(tree.Find("secret"))
		must(0, u.Take(t.Context()))
		if u.Offset() != offset || u.Owner != "ada" || string(u.IfNoneMatch) != "*" || u.IfMatch != nil || u.Metadata != "filename ZC9maWxl" {
			t.Errorf("read %+v", u.record)
		}
		must(u.Staged().Content().WriteAt([]byte("abcde"[offset:]), offset))
		must(u.Publish(nil))
		u.Close()
		content := string(must(os.ReadFile(filepath.Join(dir, "d/file"))))
		if left := filesIn(dir); content != "abcde" || len(left) != 2 {
			t.Errorf("published %q, and left %q", content, left)
		}
	}
}

func TestVersion1IsWritten(t *testing.T) {
	dir := t.TempDir()
	terms := Terms{Name: "d/file", Length: 5, Owner: "ada", Metadata: "filename ZC9maWxl", IfNoneMatch: []byte("*")}
	u := must(openTree(t, dir, &Space{MinFree: -1}).Begin("secret", terms, nil))
	defer u.Close()
	for _, u.progress = range []progress{{1, 2, 4102444799e9}, {2, 3, 4102444800e9}} {
		must(0, u.save())
	}
	_, frozen := storeFrozen(t, frozenRecord)
	record := string(must(os.ReadFile(filepath.Join(dir, stateFolder, frozenID))))
	if record != frozenRecord || !slices.Equal(filesIn(dir), filesIn(frozen)) {
		t.Errorf("wrote %q in %q", record, filesIn(dir))
	}
}

func TestExpiry(t *testing.T) {
	lastProgress := time.Unix(4102444800, 0)
	for _, c := range []struct {
		name, record string
		age          time.Duration
		left         int
	}{
		{"young", frozenRecord, lifetime, 3},
		{"expired", frozenRecord, lifetime + 1, 0},
		{"damaged", frozenRecord[:30], 0, 0},
		{"newer", "ringserve-upload 2\nanything", 2 * lifetime, 3},
	} {
		tree, dir := storeFrozen(t, c.record)
		tree.Expire(t.Context(), lastProgress.Add(c.age))
		tree.Sweep(t.Context(), tree.IsOrphan)
		if left := filesIn(dir); len(left) != c.left {
			t.Errorf("%s: %q is left", c.name, left)
		}
	}
}

// roomyDisk has room for any upload, and skips the syncs.
type roomyDisk struct{ Node }

func (roomyDisk) Space() (free, total int64, err error) { return 0, 0, nil }
func (roomyDisk) Sync() error                           { return nil }

func (d roomyDisk) OpenFolder(name string) (Node, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

func (d roomyDisk) OpenFile(name string, flags int, mode fs.FileMode) (Node, error) {
	node, err := d.Node.OpenFile(name, flags, mode)
	if err != nil {
		return nil, err
	}
	return roomyDisk{node}, nil
}

func TestUnfinishedUploadsCountAgainstTheirOwner(t *testing.T) {
	dir := t.TempDir()
	begin := func(name, owner string, length int64, want error) {
		t.Helper()
		tree := NewTree(roomyDisk{Host(must(os.Open(dir)))}, &Space{}) // Nothing but the disk is shared, as after a restart.
		defer tree.Close()
		u, err := tree.Begin(name, Terms{Name: name, Length: length, Owner: owner, Stranger: true}, nil)
		if err == nil {
			u.Close()
		}
		if !errors.Is(err, want) {
			t.Fatalf("%s gave %v", name, err)
		}
	}
	for i := range strangerQuota.uploads {
		begin(fmt.Sprint("d/", i), "many", 1, nil)
	}
	begin("one more", "many", 1, ErrQuota)
	begin("huge", "large", 65<<30, nil)
	begin("tiny", "large", 1, ErrQuota)
	begin("most", "exact", 63<<30, nil)
	begin("too much", "exact", 1<<30+1, ErrQuota)
	begin("rest", "exact", 1<<30, nil)

	must(0, openTree(t, dir, nil).Remove("d", Guard{}))
	begin("one more", "many", 1, nil)
}
