package accounts

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/throttle"
	"github.com/ringserve/ringserve/internal/authz"
)

var (
	errNoCredentials  = errors.New("a name and password are needed")
	errBadCredentials = errors.New("the name or the password is wrong")
)

// identify authenticates a request by its session cookie, and then by Basic. If it has neither, the
// database is not used.
func (g *Gate) identify(r *http.Request) (name string, _ authz.Terms, err error) {
	if err := authz.CheckOrigin(r); err != nil { // A protected program may take a POST.
		return "", authz.Terms{}, err
	}
	if !g.hasUsers() {
		return "", authz.Terms{}, errNeedsLink
	}
	name, err = g.sessionUser(r)
	if !errors.Is(err, errNoCredentials) {
		return name, authz.Terms{SignOutPath: signOutPath}, err
	}
	if typed, secret, ok := r.BasicAuth(); ok {
		name, _, err = g.checkPassword(r, typed, secret)
	}
	return name, authz.Terms{}, err
}

// storedName ignores the blanks that a phone's keyboard or a paste leaves around a name.
func storedName(typed string) (string, error) { return store.Name(strings.TrimSpace(typed)) }

// checkPassword returns the name as it is stored, and the hash that the password matches.
func (g *Gate) checkPassword(r *http.Request, typed, secret string) (name, hash string, err error) {
	name, err = storedName(typed)
	if err != nil {
		return "", "", errBadCredentials
	}
	// The throttle comes before the cache, which would otherwise answer guesses without limit.
	client := throttle.Client(r.RemoteAddr)
	if err := g.limits.MayGuess(client, name); err != nil {
		return "", "", err
	}
	mac := hmac.New(sha256.New, g.cacheKey)
	mac.Write([]byte(name + ":" + secret))
	hash, err = g.passwords.get(string(mac.Sum(nil)), func(matched string) (string, error) {
		if matched != "" {
			if current, err := g.sourceOf(name).PasswordHash(name); err != nil || current == matched {
				return current, err
			}
		}
		return g.guess(client, name, secret)
	})
	return name, hash, err
}

func (g *Gate) guess(client, name, secret string) (hash string, err error) {
	undo, err := g.limits.Guess(client, name)
	if err != nil {
		return "", err
	}
	var matches bool
	users := g.sourceOf(name)
	hash, err = users.PasswordHash(name)
	if err == nil {
		err = g.hashing.Do(func() { matches = users.Matches(hash, secret) })
	}
	if err == nil && !matches {
		return "", errBadCredentials
	}
	undo()
	return hash, err
}

// addUser registers a user, and returns the stored name and the hash. A name that already has this
// password counts as added, since a double click sends the form twice.
func (g *Gate) addUser(r *http.Request, typed, secret string) (name, hash string, err error) {
	name, err = storedName(typed)
	if err == nil {
		err = password.Check(secret)
	}
	if err != nil {
		return "", "", err
	}
	undo, err := g.limits.Register(throttle.Client(r.RemoteAddr))
	if err != nil {
		return "", "", err
	}
	hash, err = g.storeUser(r, name, secret)
	if errors.Is(err, store.ErrTaken) {
		_, hash, err = g.checkPassword(r, name, secret) // This is throttled as any guess is.
		if err != nil {
			return "", "", store.ErrTaken
		}
		undo()
	} else if err != nil {
		undo()
	}
	return name, hash, err
}

// storeUser hashes a password and adds its user to the database. A reserved name counts as taken.
func (g *Gate) storeUser(r *http.Request, name, secret string) (hash string, err error) {
	if g.isReserved(r, name) {
		return "", store.ErrTaken
	}
	if busy := g.hashing.Do(func() { hash, err = password.Hash(secret) }); busy != nil {
		return "", busy
	}
	if err != nil {
		return "", err
	}
	return hash, g.store.Add(name, hash)
}
