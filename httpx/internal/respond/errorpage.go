package respond

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/loop"
)

// maxNearestDepth limits the look-ups for one error page.
const maxNearestDepth = 16

// An errorPage is a page for a browser while it is being prepared. It links to the nearest ancestor of
// the request's path that this client could open. Each candidate gets the same checks as a request for
// it, so the link reveals nothing that such a request would not.
type errorPage struct {
	page.Problem
	candidate []byte
	hasHome   bool // The folder of a virtual host has been found.
}

func (x *Exchange) startErrorPage(p problem) {
	x.closeFile() // A request must not hold one file while it waits for another.
	v := &x.view
	e := &errorPage{Problem: page.Problem{Status: x.plan.Status, Why: p.why, Until: p.until, Wait: p.retryAfter, Prefix: string(x.prefix)}}
	isRetry := x.errorPage != nil
	x.errorPage, x.step = e, findNearest
	if isRetry {
		x.sendErrorPage() // Authorize panicked while the first page was prepared, and would panic again.
		return
	}
	if !x.admitted || x.service.HTTPSPort != 0 && !x.isHTTPS() {
		x.sendErrorPage() // This client may not access the tree, so the page reveals nothing about it.
		return
	}
	if len(x.name) > 0 {
		e.Path = urlPath(x.name, x.folder)
	}
	e.Next = x.href(x.name, x.folder)
	e.SignIn, e.User, e.SignOut = v.Account()

	e.candidate = x.name
	for depth := bytes.Count(x.name, []byte("/")) + 1; depth > maxNearestDepth; depth-- {
		e.candidate = parentOf(e.candidate)
	}
	switch {
	case v.Terms.Link != nil && !v.Limited():
		v.Grant = site.Grant{User: v.User} // A signed link to one URL gives access to no other.
	case !v.Authorized && e.SignIn != "":
		// The path is public, so Authorize has not yet checked whether the visitor is signed in.
		x.authorizeErrorPage(nil, func(answer *site.View) { e.SignIn, e.User, e.SignOut = answer.Account() })
	}
}

func parentOf(name []byte) []byte { return name[:max(bytes.LastIndexByte(name, '/'), 0)] }

// urlPath returns the decoded path of a name.
func urlPath(name []byte, folder bool) string {
	if folder && len(name) > 0 {
		return "/" + string(name) + "/"
	}
	return "/" + string(name)
}

// findNearest tries one candidate, or sends the page if one has been found or none is left.
func (x *Exchange) findNearest() bool {
	e, v := x.errorPage, &x.view
	if e.Nearest != nil || !v.Site.HasMounts() {
		x.sendErrorPage()
		return true
	}
	switch err := x.tryFolder(e); {
	case errors.Is(err, loop.ErrPending):
		return false
	case err == nil:
		x.acceptFolder(e)
	case len(e.candidate) == 0:
		x.sendErrorPage()
	default:
		e.candidate = parentOf(e.candidate)
	}
	return true
}

// tryFolder returns nil if the candidate has a listing or an index file that the view may have.
func (x *Exchange) tryFolder(e *errorPage) error {
	s := x.view.Site
	m, rest := s.MountFor(e.candidate)
	// The folder that was asked for is a candidate only if a query, such as ?tar, may have caused the error.
	justFailed := x.folder && len(e.candidate) == len(x.name) && !x.request.HasQuery
	if justFailed || m.Unavailable() || m.Only != "" || !x.view.Shows(e.candidate) || s.RouteFor(e.candidate, true) != nil {
		return site.ErrNotAdmitted
	}
	if err := x.view.Check(site.Read, &site.Target{Name: e.candidate}); err != nil {
		return err
	}
	x.finding.mount = m
	if m.ByHost && !e.hasHome {
		if err := x.openHome(); err != nil {
			return err
		}
		e.hasHome = true
	}
	listing := x.offersByName(e.candidate).Listing
	if !listing {
		rest = site.AppendChild(bytes.Clone(rest), s.Index)
	}
	file, err := x.open(rest)
	if listing && site.IsMissing(err) && s.LeadsToMount(e.candidate) {
		return nil // The folder exists only as a parent of a mount.
	} else if err != nil {
		return err
	}
	defer file.Close()
	if file.IsDir() != listing || !listing && x.isUploaded() || listing && !x.view.Offers(&x.responder.target).Listing {
		return fs.ErrNotExist
	}
	return nil
}

func (x *Exchange) acceptFolder(e *errorPage) {
	v := &x.view
	link := &page.Link{Path: urlPath(e.candidate, true), Href: x.href(e.candidate, true)}
	if signed := v.Terms.Link; signed != nil && signed.Query != "" {
		link.Href += "?" + signed.Query
	}
	if !v.Authorized || v.Limited() {
		e.Nearest = link
		return
	}
	// Authorize has admitted only the path that failed. If it refuses this one, only public folders count.
	x.authorizeErrorPage(link, func(answer *site.View) {
		if answer.Authorized {
			e.Nearest = link
		} else {
			v.Grant = site.Grant{User: v.User}
		}
	})
}

// authorizeErrorPage asks Authorize about a folder, or with nil about the request itself.
// The loop then calls answered with the view that results, and goes on with the search.
func (x *Exchange) authorizeErrorPage(folder *page.Link, answered func(*site.View)) {
	answer := x.view.Detached()
	answer.Grant = site.Grant{}
	x.suspend(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if folder != nil {
			r.Method, r.URL, r.RequestURI = http.MethodGet, &url.URL{Path: folder.Path}, folder.Href
		}
		authorizeOptionally(answer, w, r)
		bridge.Resume(w, continuation(func(x *Exchange) {
			answered(answer)
			x.step = findNearest
		}))
	}), x.service.authorizing)
}

func (x *Exchange) sendErrorPage() {
	body, policy := page.Error(x.errorPage.Problem)
	fields := x.sendUncached(x.errorPage.Wait, "text/html; charset=utf-8", body)
	fields.Add("Vary", "Accept")
	fields.Add("Content-Security-Policy", policy)
}
