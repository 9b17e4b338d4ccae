package respond

import (
	"errors"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
)

var errNotAFile = errors.New("a link to a folder gives only its files")

// authorize handles a request whose check returned site.ErrProtected. If access is granted, the
// request is dispatched again.
func (x *Exchange) authorize() {
	v, service := x.view.Detached(), x.service
	switch {
	case !v.Authorized:
		isRoute := v.Site.RouteFor(x.name, x.folder) != nil
		x.suspend(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch refusal := askAuthorize(v, w, r); {
			case refusal != nil:
				refusal.ServeHTTP(w, r)
			case isRoute && v.Limited(): // A handler's response cannot be confined to the link's folder.
				failHandler(w, http.StatusForbidden, errNotAFile)
			default:
				bridge.Resume(w, v.Grant)
			}
		}), service.authorizing)
	case v.Unresolved():
		// This may wait for the disk, so it does not run in the pool that every sign-in needs.
		x.suspend(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			v.ResolveScope()
			bridge.Resume(w, v.Grant)
		}), service.filesystem(noDevice).handlers)
	default:
		x.answer(http.StatusForbidden) // The path leads out of the grant's folder.
	}
}

// askAuthorize sets the view's grant, unless Authorize refuses. It blocks.
func askAuthorize(v *site.View, w http.ResponseWriter, r *http.Request) (refusal http.Handler) {
	// While there is a deadline, the connection is not closed as idle. The bridge's writer always
	// supports deadlines.
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(authz.Timeout))
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }()

	return v.Authorize(r)
}

// authorizeOptionally checks any credentials of a request for a public page that shows more to
// authorized clients. It blocks.
func authorizeOptionally(v *site.View, w http.ResponseWriter, r *http.Request) (refusal http.Handler) {
	if !v.Authorized && v.Site.PagesDependOnUser() {
		if refusal := askAuthorize(v, w, r); refusal != nil {
			return refusal
		}
		// The loop adds these only for a request that it has seen authorized.
		w.Header().Set("Cache-Control", noStore)
		if cookie := v.Terms.LinkCookie(); cookie != "" {
			w.Header().Add("Set-Cookie", cookie)
		}
	}
	if v.Unresolved() {
		v.ResolveScope()
	}
	return nil
}

// claimsAccess reports whether a request for an archive has a password, or further query parameters,
// as a signed link has. A cookie does not count, since a browser sends it automatically.
func claimsAccess(r *http.Request) bool {
	return r.Header.Get("Authorization") != "" || len(r.URL.Query()) > 1
}
