package accounts

import (
	"net/http"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/listed"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/internal/authz"
)

// A source holds users and their sessions. Its methods mean what those of store.Store do.
type source interface {
	PasswordHash(name string) (string, error)
	StartSession(name, passwordHash string, expires time.Time) (token string, err error)
	SessionUser(token string) (string, error)
	EndSession(token string) error

	// Matches is password.Matches for this source's hashes.
	Matches(hash, secret string) bool
}

type database struct{ *store.Store }

func (database) Matches(hash, secret string) bool { return password.Matches(hash, secret) }

func (g *Gate) hasUsers() bool { return g.store != nil || g.listed != nil }

// sourceOf returns the one source that may know a name, so a listed user does not need the database.
func (g *Gate) sourceOf(name string) source {
	if g.store == nil || g.listed.Has(name) {
		return g.listed
	}
	return database{g.store}
}

func (g *Gate) sourceOfToken(token string) source {
	if g.store == nil || g.listed != nil && listed.IsToken(token) {
		return g.listed
	}
	return database{g.store}
}

// isReserved reports whether whoever registered a name would get what is meant for someone else.
func (g *Gate) isReserved(r *http.Request, name string) bool {
	return g.listed.Has(name) || g.IsReserved != nil && g.IsReserved(name) || authz.HasHome(r, name)
}
