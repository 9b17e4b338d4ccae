// Package password holds the rules for passwords, and their slow hash.
//
// It is bcrypt, which needs 4 KiB. A sound argon2id needs 7 MiB or more for each hash, and
// twice that until it is collected, which a server that stays within 64 MiB cannot spare.
package password

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"
)

const (
	cost     = 11
	minRunes = 8
	maxBytes = 72 // bcrypt ignores the rest.

	// dummyHash is well formed and has the same cost, so an unknown name takes as long as a known one.
	dummyHash = "$2a$11$....................................................."
)

// ErrUnfit states the rules.
var ErrUnfit = errors.New("a password has 8 characters or more, 72 bytes at most, and no control characters")

// Check says whether a password may be set.
func Check(password string) error {
	if utf8.RuneCountInString(password) < minRunes || !hashable(password) {
		return ErrUnfit
	}
	return nil
}

// hashable rejects passwords that bcrypt could confuse with another: it ignores bytes past maxBytes,
// and repeats a short password with NULs between.
func hashable(password string) bool {
	return len(password) <= maxBytes && !strings.ContainsFunc(password, unicode.IsControl)
}

// Hash returns the form in which a password is stored.
func Hash(password string) (string, error) {
	if err := Check(password); err != nil {
		return "", err
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), cost)
	return string(hash), err
}

// Matches reports whether password has the hash. It takes as long if hash is empty, so timing does not
// reveal unknown names.
func Matches(hash, password string) bool {
	if hash == "" || !hashable(password) {
		_ = bcrypt.CompareHashAndPassword([]byte(dummyHash), nil)
		return false
	}
	return bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
}
