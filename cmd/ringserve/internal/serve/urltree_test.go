package serve

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func folderWith(t *testing.T, names ...string) string {
	folder := t.TempDir()
	for _, name := range names {
		if err := os.MkdirAll(filepath.Join(folder, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestAFolderOfManySitesIsListedOnce(t *testing.T) {
	t.Parallel()
	root := folderWith(t, "a/inner", "b", "c")
	sites := slices.Repeat([]httpx.Site{{Root: root}}, 50)
	sites[0].Mounts = map[string]string{"/a": t.TempDir()}
	tree := (&preparation{Settings: &Settings{}}).newURLTree(sites, 1, maxTreeNames)
	if !tree.serves([]string{"a", "inner"}) {
		t.Error("one site's mount hides a folder that the others serve")
	}
	if listed := maxTreeNames - tree.namesLeft; listed != 4 {
		t.Errorf("%d names were listed, want 4", listed)
	}
}

func TestSmallFoldersAreNotAskedForEachPrefix(t *testing.T) {
	t.Parallel()
	var sites []httpx.Site
	for i := range 20 {
		sites = append(sites, httpx.Site{Root: folderWith(t, fmt.Sprint("own", i), "common")})
	}
	tree := (&preparation{Settings: &Settings{}}).newURLTree(sites, 100, 5)
	if !tree.serves([]string{"own19"}) || tree.serves([]string{"absent"}) {
		t.Error("the tree does not match the folders")
	}
	if n := len(tree.top.unlisted); n > 0 {
		t.Errorf("%d folders of 2 names would be asked for each of 100 prefixes", n)
	}
}
