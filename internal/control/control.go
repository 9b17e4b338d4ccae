// Package control is how the command watches and steers a running server. It is
// here, and not in conn's or httpx's API, so that it is no promise.
//
// Its values also pass between processes of different releases during an upgrade:
// add fields, and never rename or retype one.
package control

import (
	"net/netip"
	"time"
)

// DefaultMaxInput is the default of conn.Config.MaxInput, which httpx may raise.
const DefaultMaxInput = 64 << 10

// A Server is carried by each *conn.Server and *httpx.Server: see package private. It may be called from any goroutine but a loop, even after it has stopped.
type Server interface {
	Counters() Counters
	Snapshot() Snapshot

	// DiskBusy reports whether downloads are reading from a device, or waiting to.
	DiskBusy(device uint64) bool

	// SetLimits applies to transfers under way too, except that none loses its slot.
	SetLimits(Limits)

	// SetBans replaces the operator's bans, and cuts the connections that they cover.
	SetBans([]Ban)

	// AddBan is SetBans for one more. It replaces a ban on the same network.
	AddBan(Ban)

	// Pardon ends the bans that clients in a network have earned, and counts them.
	Pardon(netip.Prefix) int

	// Kick cuts connections, and counts them.
	Kick(Target) int

	// HandOver returns what a successor should Adopt: at first everything, and after that
	// what has changed. From then on Amended says when something has.
	HandOver() []Standing
	Amended() <-chan struct{}
	Adopt([]Standing)

	// Open starts accepting on postponed listeners.
	Open()

	// Retire returns once the server has stopped accepting, and lets connections end
	// in their own time. Done is closed when the last has.
	Retire()
	Done() <-chan struct{}
}

// Limits is the part of conn.Sharing that can change while a server runs.
type Limits struct {
	Rate, ClientRate int64
	ClientConns      int
	Quota            int64
	QuotaPeriod      time.Duration
	Slots            int
	MaxSegments      int
	BanTime          time.Duration
}

// Paces reports whether there is a rate to keep to.
func (l Limits) Paces() bool { return l.Rate > 0 || l.ClientRate > 0 }

// Counts reports whether clients must be told apart. If not, no request takes a lock.
func (l Limits) Counts() bool {
	return l.Paces() || l.ClientConns > 0 || l.Quota > 0 || l.Slots > 0 || l.MaxSegments > 0
}

// A Ban refuses a network for a time.
type Ban struct {
	Network netip.Prefix
	Until   time.Time
}

// A Standing is what a client has used and earned. Used adds to what is known, and may be negative.
type Standing struct {
	Client                 netip.Addr
	Used                   int64
	PeriodEnd, BannedUntil time.Time
}

// A Target is every connection from a network, or else the one with a transfer.
type Target struct {
	Network  netip.Prefix
	Transfer uint64
}
