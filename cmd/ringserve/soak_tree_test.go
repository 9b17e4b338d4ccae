package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// soakContent returns the bytes of the file that has a URL's path and a size. So a client can check any
// version of any file from the response alone.
func soakContent(path string, size int) string {
	start := int(crc32.ChecksumIEEE(fmt.Append(nil, path, " ", size)) % (1 << 20))
	return noise()[start:min(start+size, len(noise()))]
}

type soakFile struct {
	path string       // Of its URL.
	size atomic.Int64 // Each new version is longer, so a shorter one is stale.
}

func (file *soakFile) content() string { return soakContent(file.path, int(file.size.Load())) }

// A soakTree is the files that are served, and the actions that change them.
type soakTree struct {
	root         string
	small, large []*soakFile // These never change.
	archived     []*soakFile // These are in /set, and never change.
	replaced     []*soakFile // These are replaced by a rename.
	overwritten  *soakFile   // It is truncated, and gets the same bytes again.
}

// soakSizes are on both sides of each size at which the server sends a file in another way.
var soakSizes = []int{0, 1, 900, 16 << 10, 16<<10 + 1, 100_000, 128<<10 + 1, 700_000, 1<<20 + 1}

func newSoakTree(f *fixture) *soakTree {
	create := func(folder string, sizes ...int) (files []*soakFile) {
		for i, size := range sizes {
			file := &soakFile{path: fmt.Sprintf("/%s/%d", folder, i)}
			file.size.Store(int64(size))
			f.write("root"+file.path, file.content())
			files = append(files, file)
		}
		return files
	}
	small := make([]int, 300)
	for i := range small {
		small[i] = rand.N(1 << rand.N(19))
	}
	return &soakTree{
		root:        f.path("root"),
		small:       create("small", small...),
		large:       create("large", 2<<20, 3<<20+1, 5<<20+4321, 8<<20, 10<<20+7),
		archived:    create("set", soakSizes...),
		replaced:    create("replaced", soakSizes...),
		overwritten: create("overwritten", 3<<20)[0],
	}
}

func anyOf[T any](items []T) T { return items[rand.N(len(items))] }

func (tree *soakTree) actions() []soakAction {
	return []soakAction{
		{"files replaced", 6, tree.replaceOne},
		{"files overwritten in place", 1, func() error {
			return testenv.WriteFile(tree.root+tree.overwritten.path, tree.overwritten.content())
		}},
		{"files dropped from the page cache", 6, tree.evictOne},
	}
}

func (tree *soakTree) replaceOne() error {
	file := anyOf(tree.replaced)
	size := file.size.Load() + 1
	next := tree.root + "/replaced/.next"
	if err := testenv.WriteFile(next, soakContent(file.path, int(size))); err != nil {
		return err
	}
	defer file.size.Store(size)
	return os.Rename(next, tree.root+file.path)
}

// evictOne drops a file from a random offset on, so that some files are cached only in part.
func (tree *soakTree) evictOne() error {
	file := anyOf(anyOf([][]*soakFile{tree.small, tree.large, tree.archived}))
	opened, err := os.Open(tree.root + file.path)
	if err != nil {
		return err
	}
	offset := anyOf([]int64{0, rand.N(file.size.Load() + 1)})
	return errors.Join(opened.Sync(), unix.Fadvise(int(opened.Fd()), offset, 0, unix.FADV_DONTNEED), opened.Close())
}
