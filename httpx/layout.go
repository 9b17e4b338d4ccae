package httpx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"syscall"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/folder"
)

// rootName is that of the root's archive. The folder's own differs between replicas.
const rootName = "files"

// A layoutKey is all that an archive depends on, but for the files.
type layoutKey struct {
	site       *site
	home, name string
	client     netip.Addr // Only where a rule goes by it.
	authorized bool
	scope      string // See grant.scopeKey.
}

// A layout is an archive, and whom it is for.
type layout struct {
	*archive.Archive
	view *view
}

// layOut is the part of ?tar that is off the loop.
func (f *folderRequest) layOut(w http.ResponseWriter, r *http.Request) {
	refusal := f.authorizeOptionally(w, r)
	key := layoutKey{site: f.site, home: string(f.realHome), name: string(f.name), authorized: f.authorized, scope: f.scopeKey()}
	if slices.ContainsFunc(f.site.rules, func(r rule) bool { return r.admits != nil }) {
		key.client = f.client
	}
	made, err := f.layouts.Get(r.Context(), key, func(ctx context.Context) (*archive.Archive, error) {
		_, name := path.Split(string(f.name))
		a := archive.New(cmp.Or(name, rootName))
		o, err := f.openFolder(ctx, f.name, readMembers)
		if err == nil {
			err = addMembers(ctx, a, archive.Top, []*opened{o})
		}
		if err == nil {
			err = a.Finish(func() error { return awaitMemory(ctx) })
		}
		if err == nil && a.Unreadable > 0 {
			f.server.log.Warn("an archive leaves out what the server may not read", "folder", "/"+string(f.name), "entries", a.Unreadable)
		}
		return a, err
	})
	switch {
	case err != nil:
		f.fail(w, err)
	case refusal != nil && made.Partial && claimsAccess(r):
		refusal.ServeHTTP(w, r) // Or a backup would silently lack files, and a resume would mix two archives.
	default:
		bridge.Resume(w, layout{made, f.view})
	}
}

// addMembers adds what the last folder of trail holds.
func addMembers(ctx context.Context, a *archive.Archive, parent int, trail []*opened) error {
	o := trail[len(trail)-1]
	entries := make([]*folder.Entry, 0, len(o.contents.Entries))
	a.Reserve(len(o.contents.Entries))
	for c := range o.children {
		switch {
		case c.locked:
		case c.Unreadable:
			a.Unreadable++
		default:
			entries = append(entries, c.Entry)
		}
	}
	a.Partial = a.Partial || o.partial
	if o.isUnsearchable() {
		a.Unreadable++
	}
	slices.SortFunc(entries, folder.CompareMembers)
	for _, e := range entries {
		var err error
		if e.Dir {
			err = addFolder(ctx, a, parent, trail, e)
		} else {
			_, err = a.Add(parent, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFolder adds an entry of the last folder of trail. It follows links as a request would,
// but not back to a folder that it is in.
func addFolder(ctx context.Context, a *archive.Archive, parent int, trail []*opened, e *folder.Entry) error {
	o := trail[len(trail)-1]
	inner, err := o.openFolder(ctx, appendChild(bytes.Clone(o.name), e.Name), readMembers)
	switch {
	case isAny(err, syscall.EACCES, syscall.EPERM):
		a.Unreadable++
		return nil
	case isMissing(err) || isAny(err, syscall.ELOOP, conn.ErrSymlink, errNotAdmitted, errProtected):
		return nil
	case err != nil:
		return err
	}
	isInner := func(outer *opened) bool {
		return outer.mount == inner.mount && outer.contents.Real == inner.contents.Real
	}
	if slices.ContainsFunc(trail, isInner) {
		return nil
	}
	member, err := a.Add(parent, e)
	if err != nil {
		return err
	}
	return addMembers(ctx, a, member, append(trail, inner))
}

// isUnsearchable reports whether a folder looks empty because the server lacks its execute
// permission. The kernel then refuses every name in it, whether that exists or not.
func (o *opened) isUnsearchable() bool {
	if len(o.contents.Entries) > 0 {
		return false
	}
	file, _, err := o.mount.root.Open(string(appendChild(bytes.Clone(o.path), "any")))
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, syscall.EACCES)
}
