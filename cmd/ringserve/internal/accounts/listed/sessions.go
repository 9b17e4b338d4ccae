package listed

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
)

// tokenPrefix tells these tokens from the database's, which have no dot.
const tokenPrefix = "m."

type tokenHash [sha256.Size]byte

func hashOf(token string) tokenHash { return sha256.Sum256([]byte(token)) }

// sessions holds at most store.MaxSessions for each user, so those that have expired need no sweep.
type sessions struct {
	mu      sync.Mutex
	byToken map[tokenHash]session
	byUser  map[string][]tokenHash // The oldest is first.
}

type session struct {
	name    string
	expires time.Time
}

// IsToken reports whether a token has the form that StartSession gives.
func IsToken(token string) bool { return strings.HasPrefix(token, tokenPrefix) }

// StartSession returns a new token. It never fails, since no password changes while the process runs.
func (s *sessions) StartSession(name, _ string, expires time.Time) (token string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byToken == nil {
		s.byToken, s.byUser = map[tokenHash]session{}, map[string][]tokenHash{}
	}
	if own := s.byUser[name]; len(own) == store.MaxSessions {
		s.end(own[0])
	}
	token = tokenPrefix + rand.Text()
	s.byToken[hashOf(token)] = session{name, expires}
	s.byUser[name] = append(s.byUser[name], hashOf(token))
	return token, nil
}

// SessionUser returns "" for a token that is unknown or has expired.
func (s *sessions) SessionUser(token string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.byToken[hashOf(token)]; time.Now().Before(found.expires) {
		return found.name, nil
	}
	return "", nil
}

// EndSession does nothing for an unknown token.
func (s *sessions) EndSession(token string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(hashOf(token))
	return nil
}

func (s *sessions) end(hash tokenHash) {
	if found, ok := s.byToken[hash]; ok {
		delete(s.byToken, hash)
		s.byUser[found.name] = slices.DeleteFunc(s.byUser[found.name], func(other tokenHash) bool { return other == hash })
	}
}
