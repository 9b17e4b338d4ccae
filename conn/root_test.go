package conn_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ringserve/ringserve/conn"
)

// The second root usually gets the number of the first one's descriptor.
func TestAClosedRootNeverOpensAnotherFoldersFiles(t *testing.T) {
	public, private := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(private, "secret"), nil, 0o600))
	must(t, os.Symlink(".", filepath.Join(public, "link"))) // A link makes a look-up several calls.
	for range 200 {
		root, err := conn.OpenRoot(public, conn.SymlinksBeneath)
		must(t, err)
		var opening sync.WaitGroup
		opening.Go(func() {
			for range 20 {
				if file, _, err := root.Open("link/link/secret"); err == nil {
					t.Error("a look-up left its root")
					file.Close()
				}
			}
		})
		must(t, root.Close())
		other, err := conn.OpenRoot(private, conn.SymlinksBeneath)
		must(t, err)
		if _, _, err := root.Open("secret"); !errors.Is(err, fs.ErrClosed) {
			t.Fatalf("a closed root gave %v", err)
		}
		opening.Wait()
		must(t, other.Close())
	}
}
