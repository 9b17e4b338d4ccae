package respond

import (
	"io/fs"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

func (q *writeRequest) patchProperties(w http.ResponseWriter, r *http.Request) error {
	tree, name, err := q.open(site.Change, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	patch, err := dav.ReadPatch(r.Body)
	if err != nil {
		return err
	}
	awaitDisk(w)
	var isFolder bool
	err = tree.SetModTime(name, patch.ModTime, func(existing upload.Info) error {
		isFolder = existing.Kind == upload.Folder
		if existing.Kind == upload.Missing || q.folder && !isFolder {
			return fs.ErrNotExist
		}
		return q.meetsConditions(existing)
	})
	if err == nil {
		patch.Send(w, hrefOf(r, q.name, isFolder))
	}
	return err
}
