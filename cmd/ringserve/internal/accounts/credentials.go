package accounts

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"net/http"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/throttle"
)

var (
	errStranger = errors.New("a name and password are needed")
	errWrong    = errors.New("the name or the password is wrong")
)

// identify goes by the cookie, and then by Basic. With neither it does no work.
func (g *Gate) identify(r *http.Request) (name string, err error) {
	if name, err = g.sessionUser(r); !errors.Is(err, errStranger) {
		return name, err
	}
	typed, secret, ok := r.BasicAuth()
	if !ok {
		return "", errStranger
	}
	name, _, err = g.checkPassword(r, typed, secret)
	return name, err
}

// checkPassword returns the name as it is stored, and the hash that the password matches.
func (g *Gate) checkPassword(r *http.Request, typed, secret string) (name, hash string, err error) {
	if name, err = store.Name(typed); err != nil {
		return "", "", errWrong
	}
	// This comes before the memo, which would else answer guesses without limit.
	client := throttle.Client(r.RemoteAddr)
	if err := g.limits.MayGuess(client, name); err != nil {
		return "", "", err
	}
	mac := hmac.New(sha256.New, g.memoKey)
	mac.Write([]byte(name + ":" + secret))
	hash, err = g.passwords.get(string(mac.Sum(nil)), func(matched string) (string, error) {
		if matched != "" {
			if current, err := g.store.PasswordHash(name); err != nil || current == matched {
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
	if hash, err = g.store.PasswordHash(name); err == nil {
		err = g.hashing.Do(func() { matches = password.Matches(hash, secret) })
	}
	if err == nil && !matches {
		return "", errWrong
	}
	undo()
	return hash, err
}

// addUser returns as checkPassword does.
func (g *Gate) addUser(r *http.Request, typed, secret string) (name, hash string, err error) {
	if name, err = store.Name(typed); err == nil {
		err = password.Check(secret)
	}
	if err != nil {
		return "", "", err
	}
	undo, err := g.limits.Register(throttle.Client(r.RemoteAddr))
	if err != nil {
		return "", "", err
	}
	if busy := g.hashing.Do(func() { hash, err = password.Hash(secret) }); busy != nil {
		err = busy
	} else if err == nil {
		err = g.store.Add(name, hash)
	}
	if err != nil && !errors.Is(err, store.ErrTaken) {
		undo()
	}
	return name, hash, err
}
