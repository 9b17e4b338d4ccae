package httpx_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

// Each refusal here is of something that would fit once it is finished.
func TestMemoryIsChargedWhileAFolderIsRead(t *testing.T) {
	t.Parallel()
	root := &fixture{t: t, root: t.TempDir()}
	root.write("ten", ten)
	for folder, count := range map[string]int{"medium": 3000, "large": 5800} {
		dir := root.path(folder + "/0")
		for i := range count {
			root.must(os.Link(root.path("ten"), fmt.Sprint(dir, i)))
		}
	}
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.start(httpx.Config{Root: root.root})
		f.SetListingMemory(1 << 20)
		f.get("/large/").status(403)
		f.get("/medium/?tar").status(403)
		f.get("/medium/").status(200)
	})
}
