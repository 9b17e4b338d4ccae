package dav

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// These limit the table.
const (
	maxLocks     = 10_000
	maxUserLocks = 1000
	maxShared    = 32 // On one place. A PROPFIND repeats them for each file beneath.
	maxTimeout   = time.Hour
)

var (
	ErrLocked       = errors.New("another lock covers it")
	ErrTooManyLocks = fmt.Errorf("there may be %d locks, %d for each user, and %d on one name", maxLocks, maxUserLocks, maxShared)
)

// A Lock is a write lock. It is on a place, which is an absolute path on disk, so it holds for every URL that leads there.
type Lock struct {
	Token, Place, User string
	Shared             bool
	Deep               bool // It covers all beneath the place.

	owner   string // It is the whole XML element, or empty.
	expires time.Time
}

// A Holder is the user of a request, with the tokens that it has submitted. A stranger has no tokens.
type Holder struct {
	User   string
	Tokens []string
}

func (h Holder) holds(l Lock) bool { return l.User == h.User && slices.Contains(h.Tokens, l.Token) }

// Locks is a table of locks in memory. It is safe for concurrent use.
type Locks struct {
	id      tableID
	started time.Time

	mu      sync.RWMutex
	byPlace map[string][]Lock // Expired ones stay until the next Take.
}

func NewLocks() *Locks {
	t := &Locks{started: time.Now(), byPlace: map[string][]Lock{}}
	_, _ = rand.Read(t.id[:]) // It never fails.
	return t
}

// IsWithin reports whether a place is a folder or beneath it.
func IsWithin(place, folder string) bool {
	rest, ok := strings.CutPrefix(place, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

// Covering returns the locks that apply to a place.
func (t *Locks) Covering(place string) []Lock {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.covering(place)
}

func (t *Locks) covering(place string) (found []Lock) {
	for at := place; len(at) > 1 && len(t.byPlace) > 0; at = path.Dir(at) {
		for _, l := range t.byPlace[at] {
			if (l.Deep || at == place) && time.Now().Before(l.expires) {
				found = append(found, l)
			}
		}
	}
	return found
}

// Take adds a lock, and gives it a token unless it has one.
func (t *Locks) Take(l Lock, timeout time.Duration) (Lock, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, all, own := time.Now(), 0, 0
	t.removeIf(func(other Lock) bool { return !now.Before(other.expires) })
	for _, locks := range t.byPlace {
		for _, other := range locks {
			overlaps := other.Place == l.Place || other.Deep && IsWithin(l.Place, other.Place) || l.Deep && IsWithin(other.Place, l.Place)
			if overlaps && (!l.Shared || !other.Shared) || other.Token == l.Token {
				return l, ErrLocked
			}
			all++
			if other.User == l.User {
				own++
			}
		}
	}
	if all >= maxLocks || own >= maxUserLocks || len(t.byPlace[l.Place]) >= maxShared {
		return l, ErrTooManyLocks
	}
	if l.Token == "" {
		l.Token = newToken(t.id, &l)
	}
	l.expires = now.Add(timeout)
	t.byPlace[l.Place] = append(t.byPlace[l.Place], l)
	return l, nil
}

func (t *Locks) removeIf(ends func(Lock) bool) {
	for place, locks := range t.byPlace {
		if kept := slices.DeleteFunc(locks, ends); len(kept) == 0 {
			delete(t.byPlace, place)
		} else if len(kept) < len(locks) {
			t.byPlace[place] = kept
		}
	}
}

// Refresh renews the holder's lock that applies to a place.
func (t *Locks) Refresh(place string, h Holder, timeout time.Duration) (_ Lock, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.covering(place) {
		if h.holds(l) {
			l.expires = time.Now().Add(timeout)
			locks := t.byPlace[l.Place]
			locks[slices.IndexFunc(locks, func(old Lock) bool { return old.Token == l.Token })] = l
			return l, true
		}
	}
	return Lock{}, false
}

// Release ends one lock.
func (t *Locks) Release(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeIf(func(l Lock) bool { return l.Token == token })
}

// ReleaseWithin ends the locks at and beneath a place that no longer exists.
func (t *Locks) ReleaseWithin(place string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeIf(func(l Lock) bool { return IsWithin(l.Place, place) })
}

// ReleaseBeneath is ReleaseWithin for a place that has been replaced. A lock on the place itself stays.
func (t *Locks) ReleaseBeneath(place string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeIf(func(l Lock) bool { return l.Place != place && IsWithin(l.Place, place) })
}

// Allows reports whether the holder may change a place. If changesFolder is set, the name comes or goes,
// which also changes its folder. If beneath is set, all beneath it goes.
func (t *Locks) Allows(h Holder, place string, changesFolder, beneath bool) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	blocks := func(place string) bool {
		locks := t.covering(place)
		return len(locks) > 0 && !slices.ContainsFunc(locks, h.holds)
	}
	if blocks(place) || changesFolder && blocks(path.Dir(place)) {
		return false
	}
	if beneath {
		for locked := range t.byPlace {
			if IsWithin(locked, place) && blocks(locked) {
				return false
			}
		}
	}
	return true
}

// Lost returns the lock of a token that an earlier process gave for a place or a folder above it, for Take.
// It finds none if the lock is in the table, or would have expired by now.
func (t *Locks) Lost(text, place string) (_ Lock, found bool) {
	token, ok := parseToken(text)
	isKnown := func(l Lock) bool { return l.Token == text }
	if !ok || tableID(token[:4]) == t.id || time.Since(t.started) > maxTimeout || slices.ContainsFunc(t.Covering(place), isKnown) {
		return Lock{}, false
	}
	for ; len(place) > 1; place = path.Dir(place) {
		if token.isFor(place) {
			return Lock{Token: text, Place: place, Shared: token[7]&flagShared != 0, Deep: token[7]&flagDeep != 0}, true
		}
	}
	return Lock{}, false
}

// Unlisted returns the lock with a token that no table knows.
func (l Lock) Unlisted(timeout time.Duration) Lock {
	l.Token, l.expires = newToken(tableID{}, &l), time.Now().Add(timeout)
	return l
}
