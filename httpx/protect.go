package httpx

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
)

// private keeps what one user may have out of shared caches, and out of a browser's once they sign out.
var private = []field{{start: []byte("\r\nCache-Control:"), lines: []byte("Cache-Control: private, no-cache\r\n")}}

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
	x.view.user, x.view.authorized = g.user, g.authorized
	x.stopRelay()
	x.dispatch()
}

// authorize suspends a request that has met errProtected. If it is granted it starts again, on the usual path.
func (x *exchange) authorize() {
	authorize := x.view.site.authorize
	x.suspend(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, refusal := authorize(r); refusal != nil {
			refusal.ServeHTTP(w, r)
		} else {
			bridge.Resume(w, grant{authorized: true, user: user})
		}
	}), x.driver.server.authorizing)
}

// tryAuthorize is for what is public, but shows more to those who may have more.
func (v *view) tryAuthorize(r *http.Request) (refusal http.Handler) {
	if !v.authorized && len(v.site.protected) > 0 {
		var user string
		if user, refusal = v.site.authorize(r); refusal == nil {
			v.user, v.authorized = user, true
		}
	}
	return refusal
}

// authorizeOptionally is for what is public, but shows more to those who may have more.
func (v *view) authorizeOptionally(_ http.ResponseWriter, r *http.Request) (refusal http.Handler) {
	return v.tryAuthorize(r)
}

// claimsAccess is true of a request for an archive that has a password, or more in its
// query, as a signed link has. A cookie is no claim: a browser sends it unasked.
func claimsAccess(r *http.Request) bool {
	return r.Header.Get("Authorization") != "" || len(r.URL.Query()) > 1
}

// account returns what a page needs to offer signing in or out. Any of it may be empty.
func (v *view) account() (signInPath, user, signOutPath string) {
	return v.site.signInPath, v.user, ""
}
