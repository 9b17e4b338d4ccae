// Package accounts decides who may have what is protected: by a signed link, a session
// cookie or Basic. It also has the pages on which people sign in, sign out and register.
// Which paths are protected is for httpx to say.
package accounts

import (
	"crypto/rand"
	"errors"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/throttle"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sign"
	"github.com/ringserve/ringserve/internal/authz"
)

const waitingHashes = 32

var errNeedsLink = errors.New("this needs a signed link")

// A Gate is safe for concurrent use.
type Gate struct {
	// These keep pages from linking to a refusal. They must be set before any request.
	RootIsProtected, NoListing bool

	secretLost       bool
	secret           sign.Secret  // Nil without links.
	store            *store.Store // Nil without accounts.
	openRegistration bool

	origins             http.CrossOriginProtection
	arriving            atomic.Int32 // Forms being read.
	limits              *throttle.Limits
	hashing             *password.Queue
	sessions, passwords memo   // They give a name, and a password's hash.
	memoKey             []byte // So that no password stays in memory.
}

// New returns a gate that admits links, if there is a secret.
func New(secret sign.Secret, openRegistration bool) *Gate {
	return &Gate{
		secret: secret, openRegistration: openRegistration, limits: throttle.New(), memoKey: []byte(rand.Text()),
		hashing: password.NewQueue(min(max(runtime.GOMAXPROCS(0)/2, 1), 4), waitingHashes),
	}
}

// Admit makes it admit a store's users too. It must come before any request.
func (g *Gate) Admit(users *store.Store) { g.store = users }

// SuspendLinks makes it answer links with 503, for a secret that cannot be read. It must come before any request.
func (g *Gate) SuspendLinks() { g.secretLost = true }

// Authorize is for httpx.Config.
func (g *Gate) Authorize(r *http.Request) (user string, refused http.Handler) {
	link, linkErr := g.checkLink(r)
	// A link to one file needs no database. In a folder, an account shows more than a link does.
	if linkErr != nil || link.Folder != "" || strings.HasSuffix(r.URL.Path, "/") {
		user, err := g.identify(r)
		if err == nil {
			return user, nil
		}
		if linkErr != nil {
			return "", refusal{g, refusalCause(err, linkErr)}
		}
	}
	authz.SetTerms(r, authz.Terms{Link: link})
	return linkUser, nil
}

// refusalCause blames the link if there is one, unless the request also tried to sign in.
func refusalCause(userErr, linkErr error) error {
	if !errors.Is(linkErr, sign.ErrUnsigned) && (errors.Is(userErr, errStranger) || errors.Is(userErr, errNeedsLink)) {
		return linkErr
	}
	return userErr
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }
