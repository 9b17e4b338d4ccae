package store

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"
)

// MaxSessions is the limit for each user. A further session ends the oldest.
const MaxSessions = 20

// StartSession returns a new token, or ErrNoUser if the password has changed since it was checked.
func (s *Store) StartSession(name, passwordHash string, expires time.Time) (token string, err error) {
	// Each statement is its own transaction, so that sign-ins hold few locks.
	if err := s.change(nil, stmt(`DELETE FROM ringserve_sessions WHERE expires <= ?`, time.Now().Unix())); err != nil {
		return "", err
	}
	token = rand.Text()
	err = s.change(ErrNoUser, stmt(`INSERT INTO ringserve_sessions (token_hash, name, expires)
		SELECT ?, name, ? FROM ringserve_users WHERE name = ? AND password_hash = ?`, tokenHash(token), expires.Unix(), name, passwordHash))
	if err != nil {
		return "", err
	}
	surplus, err := s.column(`SELECT token_hash FROM ringserve_sessions WHERE name = ? AND token_hash <> ?
		ORDER BY expires DESC, token_hash LIMIT 100 OFFSET ?`, name, tokenHash(token), MaxSessions-1)
	for i := 0; i < len(surplus) && err == nil; i++ {
		err = s.endSession(surplus[i])
	}
	return token, err
}

// SessionUser returns "" for a token that is unknown or has expired.
func (s *Store) SessionUser(token string) (string, error) {
	return s.value(`SELECT name FROM ringserve_sessions JOIN ringserve_users USING (name) WHERE token_hash = ? AND expires > ?`,
		tokenHash(token), time.Now().Unix())
}

// EndSession does nothing for an unknown token.
func (s *Store) EndSession(token string) error { return s.endSession(tokenHash(token)) }

func (s *Store) endSession(hash string) error {
	return s.change(nil, stmt(`DELETE FROM ringserve_sessions WHERE token_hash = ?`, hash))
}

func endSessions(name string) statement {
	return stmt(`DELETE FROM ringserve_sessions WHERE name = ?`, name)
}

func tokenHash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
