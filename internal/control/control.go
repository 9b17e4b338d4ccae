// Package control is the interface through which the command monitors and adjusts a running server. It
// is internal so that it does not become part of the API of conn or httpx.
//
// Its values also pass as JSON between processes of different releases during an upgrade. Fields may
// be added, but a field's name and type must never change.
package control

import (
	"fmt"
	"net/netip"
	"time"
)

// DefaultMaxInput is the default of conn.Config.MaxInput, which httpx may raise.
const DefaultMaxInput = 64 << 10

// A Server controls a *conn.Server or an *httpx.Server, and private.Get returns it. Any goroutine
// except an event loop may call it, even after the server has stopped.
type Server interface {
	Counters() Counters
	Snapshot() Snapshot

	// DiskBusy reports whether downloads or uploads are using a device, or waiting to.
	DiskBusy(device uint64) bool

	// SetLimits changes the limits, also for transfers under way. No transfer loses its slot.
	SetLimits(Limits)

	// SetBans replaces the operator's bans, and resets the connections that they cover.
	SetBans([]Ban)

	// AddBan adds one ban as SetBans would. It replaces a ban on the same network.
	AddBan(Ban)

	// LiftBans ends the automatic bans of clients in a network, and returns how many there were.
	LiftBans(netip.Prefix) int

	// Kick resets the target's connections or streams, and returns how many there were.
	Kick(Target) int

	// HandOver returns the client usage that a replacement server should Adopt. The first call returns
	// all of it, and later calls return what has changed.
	HandOver() []ClientUsage
	// UsageChanged receives a value when a further HandOver has something to return.
	UsageChanged() <-chan struct{}
	// Adopt adds usage from another server to this one's.
	Adopt([]ClientUsage)

	// Open starts accepting on postponed listeners.
	Open()

	// Retire stops accepting and then returns. Open connections continue, and Done is closed when the
	// last has ended.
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

	ClientRequests, FileRepeats Frequency
}

// A Frequency is a number of events in a period. The zero value means no limit.
type Frequency struct {
	Count  int
	Period time.Duration
}

func (f Frequency) String() string {
	if f.Count == 0 {
		return "none"
	}
	return fmt.Sprintf("%d/%v", f.Count, f.Period)
}

// Sharing has the fields of conn.Sharing, which converts to it. This package cannot import conn. If
// the two types come to differ, the conversions stop compiling, so a new limit cannot be overlooked.
type Sharing struct {
	Rate, ClientRate   int64
	ClientConns        int
	Quota              int64
	QuotaPeriod        time.Duration
	Slots              int
	MaxSegments        int
	BanTime            time.Duration
	PrefixV4, PrefixV6 int
	Allow, Deny        []netip.Prefix

	NetworkV4, NetworkV6 int
	ClientRequests       int
	RequestPeriod        time.Duration
	FileRepeats          int
	RepeatPeriod         time.Duration
	Exempt               []netip.Prefix
}

// Limits returns the fields that can change while a server runs.
func (s Sharing) Limits() Limits {
	return Limits{
		Rate: s.Rate, ClientRate: s.ClientRate, ClientConns: s.ClientConns, Quota: s.Quota, QuotaPeriod: s.QuotaPeriod,
		Slots: s.Slots, MaxSegments: s.MaxSegments, BanTime: s.BanTime,
		ClientRequests: Frequency{s.ClientRequests, s.RequestPeriod}, FileRepeats: Frequency{s.FileRepeats, s.RepeatPeriod},
	}
}

// Paces reports whether any rate limit is set.
func (l Limits) Paces() bool { return l.Rate > 0 || l.ClientRate > 0 }

// Counts reports whether any limit needs per-client state. If none does, no request takes a lock.
func (l Limits) Counts() bool {
	return l.Paces() || l.ClientConns > 0 || l.Quota > 0 || l.Slots > 0 || l.MaxSegments > 0 ||
		l.ClientRequests.Count > 0 || l.FileRepeats.Count > 0
}

// A RuleID identifies a rule by the positions of its site and of itself in the configuration.
type RuleID struct{ Site, Index int }

// A Ban refuses a network for a time.
type Ban struct {
	Network netip.Prefix
	Until   time.Time
}

// A ClientUsage holds a client's quota use and automatic ban. Used is added to the receiver's count,
// and may be negative.
type ClientUsage struct {
	Client                 netip.Addr
	Used                   int64
	PeriodEnd, BannedUntil time.Time

	// If Repeats is set, only Client is set beside it. So a release that does not know it adopts nothing.
	Repeats *FileUsage `json:",omitempty"`
}

// A FileUsage is how many bytes of one file a client has been sent. Sent is added to the receiver's count.
type FileUsage struct {
	File      FileVersion
	Sent      int64
	PeriodEnd time.Time
}

// A FileVersion identifies the contents of a file or an archive.
type FileVersion struct {
	Device, Inode  uint64
	Size, Modified int64
}

// A Target selects every connection from Network, and the connection or the stream that carries Transfer.
type Target struct {
	Network  netip.Prefix
	Transfer uint64
}
