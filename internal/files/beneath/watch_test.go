package beneath

import (
	"testing"

	"github.com/ringserve/ringserve/internal/aio"
)

// A racingWatcher acts as if one name were replaced after the kernel had resolved it, and before it had added the watch.
type racingWatcher struct {
	aio.Watcher
	replaced string
	ids      map[string]aio.WatchID
	last     aio.WatchID
}

func (w *racingWatcher) Add(_ int, name string, _ bool) (aio.WatchID, error) {
	if id, watched := w.ids[name]; watched {
		return id, nil
	}
	w.last++
	if name == w.replaced {
		w.replaced = ""
	} else {
		w.ids[name] = w.last
	}
	return w.last, nil
}

func TestWatchFailsIfANameIsReplacedMeanwhile(t *testing.T) {
	root, err := OpenRoot(t.TempDir(), Inside)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	for _, replaced := range []string{"", "./a", "./a/file"} {
		watcher := &racingWatcher{replaced: replaced, ids: map[string]aio.WatchID{}}
		ids, err := root.Watch(watcher, "a/file", false)
		if (err != nil) != (replaced != "") || len(ids) != int(watcher.last) {
			t.Errorf("with %q replaced: error %v, and %d of %d watches returned", replaced, err, len(ids), watcher.last)
		}
	}
}
