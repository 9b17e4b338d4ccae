// Package authz carries the values that httpx and the command's Authorize function exchange beyond the
// exported API. They are stored in a request's context.
package authz

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// Timeout limits a check of credentials. It is far above the wait behind a full queue of password hashes.
const Timeout = 2 * time.Minute

// Terms restrict or describe a request that Authorize admits. The zero value is a user who may access
// everything but what a rule keeps for others.
type Terms struct {
	// SignOutPath takes a POST that ends the user's session. It is empty if there is no session.
	SignOutPath string

	// Link is set if the request is admitted by a signed link.
	Link *Link

	// AlsoLink is a valid link that a signed-in user has sent. It may give what a rule keeps from that user.
	AlsoLink *Link
}

// LinkCookie returns the Set-Cookie value that the request's link asks for, or "".
func (t *Terms) LinkCookie() string {
	if link := cmp.Or(t.Link, t.AlsoLink); link != nil {
		return link.SetCookie
	}
	return ""
}

// A Link is a signed link. One without a Folder admits only the URL that was requested.
type Link struct {
	// Folder is a decoded path. The link admits the files beneath it, and nothing else that is protected.
	Folder string

	// Query is the encoded query that a listing adds to its links. It may be empty.
	Query string

	// SetCookie is a field value for the response. It may be empty.
	SetCookie string

	// Name is what the download is to be saved as. It may be empty.
	Name string

	// Upload says that the link only creates the file that was requested, and admits no reading.
	Upload bool
}

type termsKey struct{}

// WithTerms returns a request for Authorize, and the terms that Authorize may fill in.
func WithTerms(r *http.Request) (*http.Request, *Terms) {
	terms := &Terms{}
	return r.WithContext(context.WithValue(r.Context(), termsKey{}, terms)), terms
}

// TakesTerms reports whether r is from WithTerms.
func TakesTerms(r *http.Request) bool { return r.Context().Value(termsKey{}) != nil }

// SetTerms is for Authorize. It panics if r is not from WithTerms, since the caller would ignore the terms.
func SetTerms(r *http.Request, terms Terms) { *r.Context().Value(termsKey{}).(*Terms) = terms }
