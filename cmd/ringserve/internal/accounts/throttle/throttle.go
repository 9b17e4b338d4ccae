// Package throttle limits guesses at passwords, and registrations, in bounded memory.
package throttle

import (
	"net/netip"
	"sync"
	"time"

	"github.com/ringserve/ringserve/internal/fair"
)

// An Error says how long to wait.
type Error struct{ Wait time.Duration }

func (e Error) Error() string { return "too many attempts" }

func refusal(wait time.Duration) error {
	if wait > 0 {
		return Error{wait}
	}
	return nil
}

// Client returns the throttle key for a request's RemoteAddr. All clients on Unix sockets share one
// key.
func Client(remote string) string {
	from, err := netip.ParseAddrPort(remote)
	if err != nil {
		return "local"
	}
	return fair.HostOf(from.Addr()).String()
}

// Limits holds the throttles. It is safe for concurrent use.
type Limits struct {
	mu                sync.Mutex
	clients, accounts *table
	// pairs gives each client a few tries at an account whose own tries are spent. So guessers cannot
	// lock the owner out.
	pairs                      *table
	registrants, registrations *table
}

// New returns limits with every bucket full.
func New() *Limits {
	return &Limits{
		clients: newTable(10, 6*time.Second), accounts: newTable(20, 30*time.Second), pairs: newTable(2, time.Minute),
		registrants: newTable(5, 10*time.Minute), registrations: newTable(100, 30*time.Second),
	}
}

// MayGuess returns what Guess would, and counts nothing.
func (l *Limits) MayGuess(client, name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.mayGuess(client, name)
}

func (l *Limits) mayGuess(client, name string) error {
	return refusal(max(l.clients.wait(client), min(l.accounts.wait(name), l.pairs.wait(client+" "+name))))
}

// Guess counts a try before it is made, so that concurrent guesses cannot exceed the limit. Call undo
// unless the password was wrong.
func (l *Limits) Guess(client, name string) (undo func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.mayGuess(client, name); err != nil {
		return nil, err
	}
	if l.accounts.wait(name) > 0 {
		return l.take(l.clients, client, l.pairs, client+" "+name), nil
	}
	return l.take(l.clients, client, l.accounts, name), nil
}

// Register counts a registration. Call undo if the server could not try it.
func (l *Limits) Register(client string) (undo func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := refusal(max(l.registrants.wait(client), l.registrations.wait(""))); err != nil {
		return nil, err
	}
	return l.take(l.registrants, client, l.registrations, ""), nil
}

func (l *Limits) take(byClient *table, client string, shared *table, key string) (undo func()) {
	byClient.take(client)
	shared.take(key)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		byClient.refund(client)
		shared.refund(key)
	}
}
