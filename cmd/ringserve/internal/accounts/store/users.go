package store

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// These are the errors about a user's name.
var (
	ErrBadName = errors.New("a name has 1 to 64 of the letters a to z, digits and . _ - + @, and begins with a letter or digit")
	ErrTaken   = errors.New("that name is taken")
	ErrNoUser  = errors.New("there is no such user")
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+@-]{0,63}$`)

// Name validates a name and returns it in lower case, as the Store's methods take it. Matching
// therefore does not depend on the database's collation.
func Name(typed string) (string, error) {
	if !namePattern.MatchString(typed) {
		return "", ErrBadName
	}
	return strings.Clone(strings.ToLower(typed)), nil // The copy keeps a cached name from retaining a whole request.
}

// Add adds a user. It returns ErrTaken if the name exists.
func (s *Store) Add(name, passwordHash string) error {
	insert := `INSERT IGNORE`
	if s.source.File != "" {
		insert = `INSERT OR IGNORE`
	}
	return s.change(ErrTaken,
		stmt(insert+` INTO ringserve_users (name, password_hash, created) VALUES (?, ?, ?)`, name, passwordHash, time.Now().Unix()),
		endSessions(name)) // A former user of the name may have been deleted by hand.
}

// Names returns the users' names in order.
func (s *Store) Names() ([]string, error) {
	return s.column(`SELECT name FROM ringserve_users ORDER BY name`)
}

// HasUsers reports whether there is at least one user.
func (s *Store) HasUsers() (bool, error) {
	name, err := s.value(`SELECT name FROM ringserve_users LIMIT 1`)
	return name != "", err
}

// PasswordHash returns "" for an unknown name.
func (s *Store) PasswordHash(name string) (string, error) {
	return s.value(`SELECT password_hash FROM ringserve_users WHERE name = ?`, name)
}

// SetPasswordHash changes a password, and ends the user's sessions. It returns ErrNoUser for an
// unknown name.
func (s *Store) SetPasswordHash(name, passwordHash string) error {
	return s.change(ErrNoUser, stmt(`UPDATE ringserve_users SET password_hash = ? WHERE name = ?`, passwordHash, name), endSessions(name))
}

// Remove removes a user and their sessions. It returns ErrNoUser for an unknown name.
func (s *Store) Remove(name string) error {
	return s.change(ErrNoUser, stmt(`DELETE FROM ringserve_users WHERE name = ?`, name), endSessions(name))
}
