package respond

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
)

// A folderRequest is what the handlers for a listing, an archive and a search need.
type folderRequest struct {
	*site.View
	*filesystem
	service *Service
	name    []byte
	json    bool
	format  archive.Format // Of an archive.
	unmet   int            // The status that the request's conditions give a listing or a search, or zero.
}

func (f *folderRequest) list(w http.ResponseWriter, r *http.Request) {
	authorizeOptionally(f.View, w, r)
	o, err := f.OpenFolder(r.Context(), f.name, f.read)
	if err != nil {
		f.fail(w, err)
		return
	}
	listed := f.describe(o)
	if listed.ShowsReadme {
		f.addReadme(&listed)
	}
	f.send(w, r, listed)
}

// send writes a listing in the form that the client prefers.
func (f *folderRequest) send(w http.ResponseWriter, r *http.Request, listed page.Folder) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	vary := "Accept"
	if f.Site.PagesDependOnUser() {
		vary = "Accept, Authorization, Cookie"
	}
	w.Header().Set("Vary", vary)
	if answerUnmet(w, f.unmet) {
		return
	}
	write := page.HTML
	if f.json || prefersJSON(r.Header.Values("Accept")) {
		write = page.JSON
	}
	listed.Prefix = authz.PublicURLOf(r).Prefix
	write(w, listed)
}

// describeFrame returns what a page has around its rows. It offers only the links that the client can follow.
func (f *folderRequest) describeFrame() page.Folder {
	listed := page.Folder{Name: string(f.name), Searchable: true, Digests: f.service.Digests != nil, Look: f.service.Look}
	listed.SignIn, listed.User, listed.SignOut = f.Account()
	if link, next := f.Terms.Link, f.nextView(); link != nil {
		listed.Query = link.Query
		listed.CanList = func(name string) bool {
			// A folder link offers no way out of its folder, so a program that mirrors it stays there.
			return (f.linkIsForOneURL() || f.CoversName([]byte(name))) && next.Check(site.Read, next.Target([]byte(name))) == nil
		}
	}
	return listed
}

// nextView returns the view of a request that follows one of the page's links. A signed link to this
// one URL gives no access to those, so they are checked without a grant.
func (f *folderRequest) nextView() *site.View {
	if !f.linkIsForOneURL() {
		return f.View
	}
	next := f.Detached()
	next.Grant = site.Grant{}
	return next
}

// describe returns a folder's listing.
func (f *folderRequest) describe(o *site.Folder) page.Folder {
	listed, next, namesOnly := f.describeFrame(), f.nextView(), f.linkIsForOneURL()
	if namesOnly {
		listed.Notice = "This link shows only the names of protected files. To download them, ask for a link to the whole folder."
		listed.Searchable = next.Check(site.Read, &o.Target) == nil
	}
	listed.Archive = listed.Searchable && f.Offers(&o.Target).Archive
	f.offerWriting(&listed, o)
	listed.Rows = func(yield func(page.Row) bool) {
		for c := range o.Children {
			row := f.row(o, c)
			row.NoLink = namesOnly && next.Check(site.Read, c.Target) != nil
			if !yield(row) {
				return
			}
		}
	}
	return listed
}

func (f *folderRequest) row(o *site.Folder, c site.Child) page.Row {
	row := page.Row{Name: c.Name, Dir: c.Dir, Locked: c.Locked, Unreadable: c.Unreadable && !c.Locked, Changeable: f.mayChange(o, c)}
	if !c.Locked && !c.Mounted {
		row.Size, row.Modified = c.Size, c.ModTime()
	}
	if digests := f.service.Digests; digests != nil && !c.Dir && !c.Unreadable {
		if sum, known := digests.Want(c.Version, o.Mount.Root, c.Target.Path); known {
			row.Digest = sum[:]
		}
	}
	return row
}

// prefersJSON compares only types that are named explicitly, since */* is every program's default.
func prefersJSON(accept []string) bool {
	weights := map[string]float64{}
	for choice := range strings.SplitSeq(strings.Join(accept, ","), ",") {
		if kind, parameters, err := mime.ParseMediaType(choice); err == nil {
			weights[kind], err = strconv.ParseFloat(parameters["q"], 64)
			if err != nil {
				weights[kind] = 1
			}
		}
	}
	return weights["application/json"] > weights["text/html"]
}

func (f *folderRequest) fail(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, context.Canceled):
		panic(http.ErrAbortHandler)
	case isAny(err, folder.ErrTooMany, archive.ErrTooMany, share.ErrTooLarge):
		failHandler(w, http.StatusForbidden, err)
	case errors.Is(err, share.ErrBusy):
		failHandler(w, http.StatusServiceUnavailable, err)
	default:
		failHandler(w, statusOf(err, f.name, f.service.Log), nil)
	}
}
