package wire

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/internal/control"
)

// What "ringserve ctl" asks of the supervisor.
const (
	Gather  link.Method[link.None, Gathered]    = "gather"
	Kick    link.Method[Victim, int]            = "kick"
	Ban     link.Method[Sentence, control.Ban]  = "ban"
	Unban   link.Method[Who, int]               = "unban"
	Set     link.Method[Change, control.Limits] = "set"
	Reload  link.Method[link.None, string]      = "reload"
	Upgrade link.Method[link.None, string]      = "upgrade"
	Profile link.Method[Profiling, []byte]      = "profile" // The supervisor passes it on.
)

// Gathered is the state of the whole server.
type Gathered struct {
	PID       int
	Started   time.Time
	Processes []Process // Oldest first.
	Counters  control.Counters
	Limits    control.Limits
	Bans      []control.Ban
	History   []Sample
}

// The supervisor's own counters.
const (
	Reloads  = "reloads"
	Upgrades = "upgrades"
	Refusals = "refused-changes"
	Crashes  = "crashes"
)

// A Process is a serving one.
type Process struct {
	Generation  int
	PID         int
	Replaced    bool
	Description json.RawMessage `json:",omitempty"` // Empty if it did not answer.
}

// A Sample is the bytes a second that were sent and read, up to a moment.
type Sample struct {
	Time       time.Time
	Sent, Read int64
}

// Who is a network, or else the client that an address counts as.
type Who struct {
	Network netip.Prefix
	Address netip.Addr
}

// A Victim is somebody, or else one transfer of one process.
type Victim struct {
	Who
	Generation int
	Transfer   uint64
}

// A Sentence without a time lasts for --ban-time.
type Sentence struct {
	Who
	For time.Duration
}

// A Change sets the limits that are not nil.
type Change struct {
	Rate, ClientRate, ClientConns, Slots *int64
}

// Profiling names one of runtime/pprof's profiles, or "cpu".
type Profiling struct {
	Kind string
	For  time.Duration
}
