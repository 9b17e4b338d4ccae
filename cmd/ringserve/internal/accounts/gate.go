// Package accounts authenticates requests for protected paths, by a signed link, a session cookie or
// Basic. It also serves the pages for signing in, signing out and registering. Package httpx decides
// which paths are protected.
package accounts

import (
	"crypto/rand"
	"errors"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/listed"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/throttle"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/signing"
)

const waitingHashes = 32

var errNeedsLink = errors.New("this needs a signed link")

// A Gate authorizes requests for protected paths. It is safe for concurrent use.
type Gate struct {
	// These keep pages from linking to a folder that would be refused. They must be set before any
	// request.
	RootIsProtected, NoListing bool

	// IsReserved, if it is set, reports whether a name has rights already, so that nobody may register it.
	IsReserved func(name string) bool

	secretUnavailable bool
	secret            signing.Secret // Nil without links.
	store             *store.Store   // Nil without accounts.
	listed            *listed.Users  // Nil without --auth and --htpasswd.
	openRegistration  bool

	formsReading        atomic.Int32 // Forms being read.
	limits              *throttle.Limits
	hashing             *password.Queue
	sessions, passwords credentialCache // They map a token to a name, and a credential to its password hash.
	cacheKey            []byte          // It keys the HMAC of credentials, so that no password stays in memory.
}

// New returns a gate that admits links, if there is a secret.
func New(secret signing.Secret, openRegistration bool) *Gate {
	return &Gate{
		secret: secret, openRegistration: openRegistration, limits: throttle.New(), cacheKey: []byte(rand.Text()),
		hashing: password.NewQueue(min(max(runtime.GOMAXPROCS(0)/2, 1), 4), waitingHashes),
	}
}

// Admit makes the gate admit the store's users. It must be called before any request.
func (g *Gate) Admit(users *store.Store) { g.store = users }

// AdmitListed makes the gate admit users who are not in a database. It must be called before any request.
func (g *Gate) AdmitListed(users *listed.Users) { g.listed = users }

// SuspendLinks makes the gate answer signed links with 503, because the secret cannot be read. It must
// be called before any request.
func (g *Gate) SuspendLinks() { g.secretUnavailable = true }

// Authorize implements httpx.Config.Authorize.
func (g *Gate) Authorize(r *http.Request) (user string, refused http.Handler) {
	link, linkErr := g.checkLink(r)
	// A link to one file needs no database. In a folder, an account shows more than a link does.
	if linkErr != nil || link.Folder != "" || strings.HasSuffix(r.URL.Path, "/") {
		user, terms, err := g.identify(r)
		if err == nil {
			terms.AlsoLink = link
			authz.SetTerms(r, terms)
			return user, nil
		}
		if linkErr != nil {
			return "", refusal{g, refusalCause(err, linkErr)}
		}
	}
	authz.SetTerms(r, authz.Terms{Link: link})
	return signing.User, nil
}

// refusalCause returns the link's error if there is a link, unless the request also tried to sign in.
func refusalCause(userErr, linkErr error) error {
	if !errors.Is(linkErr, signing.ErrUnsigned) && (errors.Is(userErr, errNoCredentials) || errors.Is(userErr, errNeedsLink)) {
		return linkErr
	}
	return userErr
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }
