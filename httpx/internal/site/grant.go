package site

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/ringserve/ringserve/internal/authz"
)

// A Grant is what Authorize has allowed a request. The zero value allows nothing that is protected.
type Grant struct {
	Authorized bool
	User       string
	Terms      authz.Terms
	scope      *scope // Nil without a signed link, or if its path makes no difference to Check.
}

// CoversName reports whether the grant covers a protected name in a URL.
func (g *Grant) CoversName(name []byte) bool {
	if !g.Authorized || !g.Limited() {
		return g.Authorized
	}
	_, beneath := CutFolder(name, g.scope.folder)
	_, beneathReal := CutFolder(name, g.scope.realName)
	return beneath || g.scope.resolved && beneathReal
}

// Limited reports whether the grant is for one folder only.
func (g *Grant) Limited() bool { return g.scope != nil && g.scope.limits }

// Unresolved reports whether the grant has a link's path, and ResolveScope has not found that on disk yet.
func (g *Grant) Unresolved() bool { return g.scope != nil && !g.scope.resolved }

// Authorize calls Config.Authorize, and sets the view's grant unless that refuses. It blocks.
func (v *View) Authorize(r *http.Request) (refusal http.Handler) {
	r, terms := authz.WithTerms(r)
	user, refusal := v.Site.authorize(r)
	if refusal != nil {
		return refusal
	}
	v.Grant = Grant{Authorized: true, User: user, Terms: *terms}
	if !v.Site.hasRights {
		v.Terms.AlsoLink = nil // Every user may have all that a link gives.
	}
	switch link := cmp.Or(v.Terms.Link, v.Terms.AlsoLink); {
	case link == nil:
	case link.Folder != "":
		v.scope = &scope{folder: nameOf(link.Folder), limits: link == v.Terms.Link}
	case link.Upload || v.Site.hasRights:
		v.scope = &scope{folder: nameOf(r.URL.Path), oneURL: true}
	}
	return nil
}

// coversPlace reports whether the grant covers a protected place on disk.
func (g *Grant) coversPlace(place []byte) bool {
	return g.Authorized && (!g.Limited() || g.scope.places.covers(place, diskPlace))
}

// scopeKey is equal for two grants on one site only if they cover the same places.
func (g *Grant) scopeKey() string {
	if g.scope == nil {
		return ""
	}
	return "/" + g.scope.folder + "\x00" + fmt.Sprint(g.scope.oneURL, g.scope.limits, g.scope.resolved) + g.scope.key
}

// Account returns what a page needs to offer signing in or out. Any of it may be empty.
func (v *View) Account() (signInPath, user, signOutPath string) {
	if v.Terms.Link != nil {
		return v.Site.signInPath, "", ""
	}
	return v.Site.signInPath, v.User, v.Terms.SignOutPath
}
