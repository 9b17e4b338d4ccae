package accounts

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/internal/authz"
)

const (
	cookieName  = "ringserve_session"
	sessionLife = 7 * 24 * time.Hour
	maxToken    = 64
)

func sessionToken(r *http.Request) string {
	if cookie, err := r.Cookie(cookieName); err == nil && len(cookie.Value) <= maxToken {
		return strings.Clone(cookie.Value) // The cache must not keep the whole field.
	}
	return ""
}

func (g *Gate) sessionUser(r *http.Request) (string, error) {
	token := sessionToken(r)
	if token == "" {
		return "", errNoCredentials
	}
	return g.sessions.get(token, func(string) (string, error) {
		users := g.sourceOfToken(token)
		name, err := users.SessionUser(token)
		// A name that is listed now may have had a session in the database before.
		if err == nil && (name == "" || users != g.sourceOf(name)) {
			err = errNoCredentials
		}
		return name, err
	})
}

// startSession starts a session, and ends the one that the request's cookie names.
func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, name, hash string) error {
	if err := g.endSession(r); err != nil {
		return err
	}
	token, err := g.sourceOf(name).StartSession(name, hash, time.Now().Add(sessionLife))
	if errors.Is(err, store.ErrNoUser) {
		return errBadCredentials
	} else if err == nil {
		setCookie(w, r, token, sessionLife)
	}
	return err
}

func (g *Gate) endSession(r *http.Request) error {
	token := sessionToken(r)
	if token == "" {
		return nil
	}
	// Reading first keeps invented tokens from taking the database's write lock.
	users := g.sourceOfToken(token)
	name, err := users.SessionUser(token)
	if name != "" {
		err = users.EndSession(token)
	}
	g.sessions.forget(token)
	return err
}

func setCookie(w http.ResponseWriter, r *http.Request, token string, life time.Duration) {
	cookie := newCookie(r, cookieName, token)
	cookie.Path, cookie.MaxAge = prefixOf(r)+"/", int(life.Seconds())
	http.SetCookie(w, cookie)
}

// newCookie trusts X-Forwarded-Proto from any client, since it can only make the sender's own cookie
// stricter.
func newCookie(r *http.Request, name, value string) *http.Cookie {
	scheme, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Proto"), ",")
	return &http.Cookie{
		Name: name, Value: value, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would sign out whoever follows a link from elsewhere.
		Secure:   authz.PublicURLOf(r).IsHTTPS(r) || strings.EqualFold(strings.TrimSpace(scheme), "https"),
	}
}
