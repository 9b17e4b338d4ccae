package beneath

import (
	"errors"
	"io/fs"

	"github.com/ringserve/ringserve/internal/aio"
)

var errReplaced = errors.New("it was replaced while its watch was being added")

// Watch watches the root, each folder in name, and the file that name ends in. It goes from the
// top down, so a folder that is replaced meanwhile already has its watch. After an error it
// returns the watches that it has added. If the caller has the folders' watches, it adds only the file's.
func (r *Root) Watch(watcher aio.Watcher, name string, hasFolders bool) (ids []aio.WatchID, err error) {
	if !r.acquire() {
		return nil, fs.ErrClosed
	}
	defer r.release()
	path := "./" + name
	for end := 1; end <= len(path); end++ {
		isFolder := end < len(path)
		if isFolder && (hasFolders || path[end] != '/') {
			continue
		}
		id, err := watcher.Add(r.FD, path[:end], isFolder)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
		// The kernel resolves the name and then adds the watch. A rename between the two gives no
		// notice, and leaves the watch on the wrong inode. Adding it again shows that.
		again, err := watcher.Add(r.FD, path[:end], isFolder)
		if err != nil {
			return ids, err
		}
		if again != id {
			return append(ids, again), errReplaced
		}
	}
	return ids, nil
}
