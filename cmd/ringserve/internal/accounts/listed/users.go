// Package listed holds the users that --auth and --htpasswd name. They need no database, so their
// sessions are in memory, and end with the serving process.
package listed

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"slices"
)

// maxPassword bounds the work for one guess, since that of SHA-crypt grows with the square of the length.
const maxPassword = 255

// Users is safe for concurrent use once all of them have been added. The zero value has none.
type Users struct {
	byName   map[string]user
	matchers map[string]matcher // By hash.
	decoy    matcher            // It is tried for an unknown name, so that the answer takes as long as for a known one.
	sessions
}

type user struct {
	hash   string
	origin string // The flag, or the file and line.
}

// A matcher reports whether a password is one user's.
type matcher func(password string) bool

func (u *Users) add(name, hash, origin string, matches matcher) error {
	if first, taken := u.byName[name]; taken {
		return fmt.Errorf("the user %s is in %s already; keep one of the two", name, first.origin)
	}
	if u.byName == nil {
		u.byName, u.matchers = map[string]user{}, map[string]matcher{}
	}
	u.byName[name], u.matchers[hash], u.decoy = user{hash, origin}, matches, matches
	return nil
}

// AddPassword adds a user of --auth. The name must be from store.Name.
func (u *Users) AddPassword(name, password string) error {
	if len(password) > maxPassword {
		return fmt.Errorf("the password of %s is over %d bytes", name, maxPassword)
	}
	// A slow hash would protect nothing, since the password itself is among the settings.
	sum := sha256.Sum256([]byte(password))
	return u.add(name, fmt.Sprintf("%x", sum), "--auth", func(guess string) bool {
		guessed := sha256.Sum256([]byte(guess))
		return subtle.ConstantTimeCompare(sum[:], guessed[:]) == 1
	})
}

// Has reports whether a name is listed. u may be nil.
func (u *Users) Has(name string) bool { return u != nil && u.Origin(name) != "" }

// Origin returns where a name is listed, or "".
func (u *Users) Origin(name string) string { return u.byName[name].origin }

// Names returns the users' names in order.
func (u *Users) Names() []string { return slices.Sorted(maps.Keys(u.byName)) }

// Stamp changes when a name or a password does.
func (u *Users) Stamp() string {
	sum := sha256.New()
	for _, name := range u.Names() {
		fmt.Fprintf(sum, "%s:%s\n", name, u.byName[name].hash)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// PasswordHash returns "" for an unknown name. It never fails.
func (u *Users) PasswordHash(name string) (string, error) { return u.byName[name].hash, nil }

// Matches reports whether a password has a hash from PasswordHash.
func (u *Users) Matches(hash, password string) bool {
	switch matches := u.matchers[hash]; {
	case len(password) > maxPassword:
	case matches != nil:
		return matches(password)
	case u.decoy != nil:
		u.decoy(password)
	}
	return false
}
