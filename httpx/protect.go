package httpx

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/internal/authz"
)

var errNotAFile = errors.New("a link to a folder gives only its files")

type userKey struct{}

// User returns who Config.Authorize said that a request for a protected route is from.
func User(r *http.Request) string {
	user, _ := r.Context().Value(userKey{}).(string)
	return user
}

func withUser(handler http.Handler, user string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
	})
}

func (s *settings) addProtection(config Config) error {
	for _, prefix := range config.Protect {
		if !strings.HasPrefix(prefix, "/") || config.Authorize == nil {
			return errors.New("httpx: Protect needs prefixes that start with a slash, and Authorize")
		}
		s.protected = append(s.protected, nameOf(prefix))
	}
	s.authorize, s.signInPath = config.Authorize, config.SignInPath
	return nil
}

// isChallenge is true of the files by which certificates are renewed, whose reader has no
// account. The name is from the top of a site.
func isChallenge(name []byte) bool {
	token, ok := bytes.CutPrefix(name, []byte(".well-known/acme-challenge/"))
	return ok && !bytes.Contains(token, []byte("/"))
}

func (s *settings) protects(name []byte) bool {
	for _, prefix := range s.protected {
		if _, covered := cutFolder(name, prefix); covered {
			return (!isChallenge(name) || s.routeFor(name, false) != nil) && !s.signsIn(name)
		}
	}
	return false
}

// signsIn is true of the sign-in page, and the routes beside it in a folder of their own.
func (s *settings) signsIn(name []byte) bool {
	folder := nameOf(path.Dir(s.signInPath))
	_, beside := cutFolder(name, folder)
	return s.signInPath != "" && (folder != "" && beside || string(name) == nameOf(s.signInPath)) && s.routeFor(name, false) != nil
}

// resumeGranted starts a request again after authorize.
func (x *exchange) resumeGranted(g grant) {
	x.view.grant = g
	x.stopRelay()
	x.dispatch()
}

// authorize handles a request that has met errProtected. If it is granted it starts again, on the usual path.
func (x *exchange) authorize() {
	v, server := x.view.detached(), x.driver.server
	switch {
	case !v.authorized:
		isRoute := v.site.routeFor(x.name, x.folder) != nil
		x.suspend(x.withForwardedHost(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch refusal := v.askAuthorize(w, r); {
			case refusal != nil:
				refusal.ServeHTTP(w, r)
			case isRoute && v.scope != nil: // What a handler gives cannot be kept within a folder.
				failHandler(w, http.StatusForbidden, errNotAFile)
			default:
				bridge.Resume(w, v.grant)
			}
		})), server.authorizing)
	case v.scope != nil && !v.scope.resolved:
		// This waits for the disk, so it stays out of the pool that every sign-in needs.
		x.suspend(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			v.resolveScope()
			bridge.Resume(w, v.grant)
		}), server.filesystem(noDevice).handlers)
	default:
		x.answer(http.StatusForbidden) // It leads out of the grant's folder.
	}
}

// askAuthorize sets the view's grant, unless Authorize refuses. It blocks.
func (v *view) askAuthorize(w http.ResponseWriter, r *http.Request) (refusal http.Handler) {
	// While there is a deadline, the connection is not closed as idle. The bridge's writer always takes one.
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(authz.Timeout))
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }()

	r, terms := authz.WithTerms(r)
	user, refusal := v.site.authorize(r)
	if refusal != nil {
		return refusal
	}
	v.grant = grant{authorized: true, user: user, terms: *terms}
	if link := terms.Link; link != nil && link.Folder != "" {
		v.scope = &scope{folder: nameOf(link.Folder)}
	}
	return nil
}

// authorizeOptionally is for what is public, but shows more to those who may have more. It blocks.
func (v *view) authorizeOptionally(w http.ResponseWriter, r *http.Request) (refusal http.Handler) {
	if !v.authorized && len(v.site.protected) > 0 {
		if refusal := v.askAuthorize(w, r); refusal != nil {
			return refusal
		}
		// The loop adds these only for a request that it has seen authorized.
		w.Header().Set("Cache-Control", noStore)
		if link := v.terms.Link; link != nil && link.SetCookie != "" {
			w.Header().Add("Set-Cookie", link.SetCookie)
		}
	}
	if v.scope != nil && !v.scope.resolved {
		v.resolveScope()
	}
	return nil
}

// claimsAccess is true of a request for an archive that has a password, or more in its
// query, as a signed link has. A cookie is no claim: a browser sends it unasked.
func claimsAccess(r *http.Request) bool {
	return r.Header.Get("Authorization") != "" || len(r.URL.Query()) > 1
}

// account returns what a page needs to offer signing in or out. Any of it may be empty.
func (v *view) account() (signInPath, user, signOutPath string) {
	if v.terms.Link != nil {
		return v.site.signInPath, "", ""
	}
	return v.site.signInPath, v.user, v.terms.SignOutPath
}
