package wire

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/internal/control"
)

// These are the calls that "ringserve ctl" makes to the supervisor.
const (
	GetState link.Method[link.None, ServerState]       = "gather"
	Kick     link.Method[KickRequest, int]             = "kick"
	Ban      link.Method[BanRequest, control.Ban]      = "ban"
	Unban    link.Method[Client, int]                  = "unban"
	Set      link.Method[LimitsUpdate, control.Limits] = "set"
	Reload   link.Method[link.None, string]            = "reload"
	Upgrade  link.Method[link.None, string]            = "upgrade"
	Profile  link.Method[ProfileRequest, []byte]       = "profile" // The supervisor forwards it to the serving process.
)

// ServerState is the state of the whole server.
type ServerState struct {
	PID       int
	Started   time.Time
	Processes []Process // Oldest first.
	Counters  control.Counters
	Limits    control.Limits
	Bans      []control.Ban
	History   []Sample
}

// These name the supervisor's own counters.
const (
	Reloads  = "reloads"
	Upgrades = "upgrades"
	Refusals = "refused-changes"
	Crashes  = "crashes"
)

// A Process describes one serving process.
type Process struct {
	Generation  int
	PID         int
	Replaced    bool
	Description json.RawMessage `json:",omitempty"` // It is empty if the process did not answer.
}

// A Sample holds the rates of sending and of disk reads, in bytes a second, for the interval that ends
// at Time.
type Sample struct {
	Time       time.Time
	Sent, Read int64
}

// A Client names a network or, if Network is not set, the client that Address belongs to.
type Client struct {
	Network netip.Prefix
	Address netip.Addr
}

// A KickRequest names a client or, if Transfer is not zero, one transfer of one process.
type KickRequest struct {
	Client
	Generation int
	Transfer   uint64
}

// A BanRequest bans a client for a time. If For is zero, the ban lasts for --ban-time.
type BanRequest struct {
	Client
	For time.Duration
}

// A LimitsUpdate sets the limits that are not nil.
type LimitsUpdate struct {
	Rate, ClientRate, ClientConns, Slots *int64

	ClientRequests, FileRepeats *control.Frequency
}

// A ProfileRequest names one of runtime/pprof's profiles, or "cpu".
type ProfileRequest struct {
	Kind string
	For  time.Duration
}
