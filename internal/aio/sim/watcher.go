package sim

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// A watcher reports the changes that a test announces with [World.Changing].
type watcher struct {
	world   *World
	ids     map[uint64]aio.WatchID // The key is the inode.
	lastID  aio.WatchID
	notices []aio.WatchID
}

func (e *engine) Watcher() aio.Watcher {
	if e.watcher == nil {
		e.watcher = &watcher{world: e.world, ids: map[uint64]aio.WatchID{}}
	}
	return e.watcher
}

// Changing announces that the file or folder at path is about to be changed, renamed or removed.
func (w *World) Changing(path string) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return
	}
	for _, e := range w.engines {
		if e.watcher != nil && e.watcher.ids[stat.Ino] != 0 {
			e.watcher.notices = append(e.watcher.notices, e.watcher.ids[stat.Ino])
		}
	}
}

// Watches returns how many watches all loops have.
func (w *World) Watches() (n int) {
	for _, e := range w.engines {
		if e.watcher != nil {
			n += len(e.watcher.ids)
		}
	}
	return n
}

func (w *watcher) Limit() int { return 64 }

func (w *watcher) Add(root int, name string, isFolder bool) (aio.WatchID, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(root, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return 0, err
	}
	if isFolder && stat.Mode&unix.S_IFMT != unix.S_IFDIR || w.world.chance(w.world.Faults.NoFiles) {
		return 0, os.ErrInvalid
	}
	if w.ids[stat.Ino] == 0 {
		w.lastID++
		w.ids[stat.Ino] = w.lastID
	}
	return w.ids[stat.Ino], nil
}

func (w *watcher) Remove(id aio.WatchID) {
	for inode, known := range w.ids {
		if known == id {
			delete(w.ids, inode)
		}
	}
}

func (w *watcher) Drain(changed func(aio.WatchID)) (anything bool) {
	notices := w.notices
	w.notices = nil
	if len(notices) > 0 && w.world.chance(w.world.Faults.Short/4) {
		return true // The kernel's queue has overflowed.
	}
	for _, id := range notices {
		changed(id)
	}
	return false
}
