package respond

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"syscall"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
)

// rootName is the name of the root's archive. The folder's real name is not used, since it differs
// between replicas.
const rootName = "files"

// A layoutKey is everything that an archive depends on, except the files.
type layoutKey struct {
	view   site.Key
	name   string
	format archive.Format
}

// A layout is an archive, with the view of the client that it was made for.
type layout struct {
	*archive.Archive
	view *site.View
}

// layOut is the part of an archive that is off the loop.
func (f *folderRequest) layOut(w http.ResponseWriter, r *http.Request) {
	refusal := authorizeOptionally(f.View, w, r)
	if f.format != archive.Tar && f.linkIsForOneURL() {
		failHandler(w, http.StatusForbidden, errNotInLink)
		return
	}
	key := layoutKey{f.Key(), string(f.name), f.format}
	made, err := f.layouts.Get(r.Context(), key, func(ctx context.Context) (*archive.Archive, error) {
		_, name := path.Split(string(f.name))
		a := archive.New(f.format, cmp.Or(name, rootName), &f.service.checksums)
		o, err := f.OpenFolder(ctx, f.name, f.readMembers)
		if err == nil {
			err = f.addMembers(ctx, a, archive.Top, []*site.Folder{o})
		}
		if err == nil {
			err = a.Finish(func() error { return awaitMemory(ctx) })
		}
		if err == nil && a.Unreadable > 0 {
			f.service.Log.Warn("an archive leaves out what the server may not read", "folder", "/"+string(f.name), "entries", a.Unreadable)
		}
		return a, err
	})
	switch {
	case err != nil:
		f.fail(w, err)
	case refusal != nil && made.Partial && claimsAccess(r):
		refusal.ServeHTTP(w, r) // Otherwise a backup would silently lack files, and a resume would mix two archives.
	default:
		bridge.Resume(w, layout{made, f.View})
	}
}

// addMembers adds what the last folder of trail holds.
func (f *folderRequest) addMembers(ctx context.Context, a *archive.Archive, parent int, trail []*site.Folder) error {
	o := trail[len(trail)-1]
	entries := make([]*folder.Entry, 0, len(o.Contents.Entries))
	a.Reserve(len(o.Contents.Entries))
	for c := range o.Children {
		switch {
		case c.Locked:
		case c.Unreadable:
			a.Unreadable++
		default:
			entries = append(entries, c.Entry)
		}
	}
	a.Partial = a.Partial || o.Partial
	if o.Unsearchable() {
		a.Unreadable++
	}
	slices.SortFunc(entries, folder.CompareMembers)
	for _, e := range entries {
		var err error
		if e.Dir {
			err = f.addFolder(ctx, a, parent, trail, e)
		} else {
			_, err = a.Add(parent, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFolder adds an entry of the last folder of trail. It follows links as a request would, but skips
// a link to one of its own ancestors, and a folder whose own archive is off.
func (f *folderRequest) addFolder(ctx context.Context, a *archive.Archive, parent int, trail []*site.Folder, e *folder.Entry) error {
	o := trail[len(trail)-1]
	inner, err := o.OpenChild(ctx, e.Name, f.readMembers)
	switch {
	case isAny(err, syscall.EACCES, syscall.EPERM):
		a.Unreadable++
		return nil
	case isNotServed(err):
		return nil
	case err != nil:
		return err
	}
	if slices.ContainsFunc(trail, inner.SameAs) || !f.Offers(&inner.Target).Archive {
		return nil
	}
	member, err := a.Add(parent, e)
	if err != nil {
		return err
	}
	return f.addMembers(ctx, a, member, append(trail, inner))
}

// isNotServed reports whether an error in opening a subfolder means that there is none for this client.
func isNotServed(err error) bool {
	return site.IsMissing(err) || isAny(err, syscall.ELOOP, files.ErrSymlink, site.ErrNotAdmitted, site.ErrProtected)
}
