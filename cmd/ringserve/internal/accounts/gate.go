// Package accounts decides who may have what is protected: by a signed link, a session
// cookie or Basic. It also has the pages on which people sign in, sign out and register.
// Which paths are protected is for httpx to say.
package accounts

import (
	"crypto/rand"
	"errors"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/throttle"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sign"
)

const (
	linkUser      = "(link)" // No account can have this name.
	waitingHashes = 32
)

var (
	errNeedsLink = errors.New("this needs a signed link")
	errCrossSite = errors.New("the request came from another site")
)

// A Gate is safe for concurrent use.
type Gate struct {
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

// Authorize is for httpx.Config.
func (g *Gate) Authorize(r *http.Request) (user string, refused http.Handler) {
	linkErr := sign.ErrUnsigned
	if g.secret != nil && isRead(r) {
		var grant sign.Grant
		grant, linkErr = g.secret.Verify(r.URL, time.Now())
		if grant.Folder != "" {
			linkErr = sign.ErrAltered // httpx does not limit a grant to a folder yet.
		}
		if linkErr == nil {
			return linkUser, nil
		}
	}
	err := errNeedsLink
	if g.origins.Check(r) != nil { // A protected program may take a POST.
		err = errCrossSite
	} else if g.store != nil {
		if user, err = g.identify(r); err == nil {
			return user, nil
		}
	}
	if !errors.Is(linkErr, sign.ErrUnsigned) && (errors.Is(err, errStranger) || errors.Is(err, errNeedsLink)) {
		err = linkErr
	}
	return "", refusal{err, r.URL.RequestURI()}
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }
