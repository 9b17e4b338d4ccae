package httpx

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"syscall"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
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
			err = a.Finish()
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

// addMembers adds what the last folder of trail holds. It follows links as a request
// would, but not back to a folder that it is in.
func addMembers(ctx context.Context, a *archive.Archive, parent int, trail []*opened) error {
	o := trail[len(trail)-1]
	defer func() { a.Partial = a.Partial || o.partial }()
	for c := range o.children {
		if c.locked || c.Unreadable {
			continue
		}
		if !c.Dir {
			if _, err := a.Add(parent, c.Entry); err != nil {
				return err
			}
			continue
		}
		inner, err := trail[0].openFolder(ctx, bytes.Clone(c.name), readMembers)
		if isMissing(err) || isAny(err, syscall.EACCES, syscall.EPERM, syscall.ELOOP, conn.ErrSymlink, errNotAdmitted, errProtected) {
			continue
		} else if err != nil {
			return err
		}
		if slices.ContainsFunc(trail, func(outer *opened) bool {
			return outer.mount == inner.mount && outer.contents.Real == inner.contents.Real
		}) {
			continue
		}
		member, err := a.Add(parent, c.Entry)
		if err == nil {
			err = addMembers(ctx, a, member, append(trail, inner))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
