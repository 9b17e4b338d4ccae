package site

import (
	"net/http"

	"github.com/ringserve/ringserve/internal/authz"
)

// A Grant is what Authorize has allowed a request. The zero value is a stranger's.
type Grant struct {
	Authorized bool
	User       string
	Terms      authz.Terms
	scope      *scope // Nil unless the grant is limited to one folder.
}

// CoversName reports whether the grant covers a protected name in a URL.
func (g *Grant) CoversName(name []byte) bool {
	if !g.Authorized || g.scope == nil {
		return g.Authorized
	}
	_, beneath := CutFolder(name, g.scope.folder)
	_, beneathReal := CutFolder(name, g.scope.realName)
	return beneath || g.scope.resolved && beneathReal
}

// allowsPlace reports whether the grant covers a protected place on disk.
func (g *Grant) allowsPlace(path []byte) bool {
	if !g.Authorized || g.scope == nil {
		return g.Authorized
	}
	for _, place := range g.scope.places {
		if _, beneath := CutFolder(path, place); beneath {
			return true
		}
	}
	return false
}

// scopeKey is equal for two grants on one site only if they cover the same places.
func (g *Grant) scopeKey() string {
	if g.scope == nil {
		return ""
	}
	key := "/" + g.scope.folder
	for _, place := range g.scope.places {
		key += "\x00" + place
	}
	return key
}

// Limited reports whether the grant is for one folder only.
func (g *Grant) Limited() bool { return g.scope != nil }

// Unresolved reports whether the grant is for one folder, and ResolveScope has not found that on disk yet.
func (g *Grant) Unresolved() bool { return g.scope != nil && !g.scope.resolved }

// Authorize calls Config.Authorize, and sets the view's grant unless that refuses. It blocks.
func (v *View) Authorize(r *http.Request) (refusal http.Handler) {
	r, terms := authz.WithTerms(r)
	user, refusal := v.Site.authorize(r)
	if refusal != nil {
		return refusal
	}
	v.Grant = Grant{Authorized: true, User: user, Terms: *terms}
	if link := terms.Link; link != nil && link.Folder != "" {
		v.scope = &scope{folder: nameOf(link.Folder)}
	}
	return nil
}
