// Package wire defines the messages between the supervisor, its serving processes and "ringserve ctl".
//
// An upgrade does not replace the supervisor, so a supervisor must work with every later release. For
// that reason it does not interpret flags: a serving process reads the configuration and tells the
// supervisor what it needs. Calls and fields may be added. A call's string and a field's name and type
// must never change.
package wire

import (
	"encoding/base64"
	"encoding/json"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/internal/control"
)

// A serving process is started with this argv[0], and with its link and its executable open on these
// descriptors.
const (
	ServingName = "ringserve: serving"
	LinkFD      = 3
	ProgramFD   = 4
)

// These are the calls that the supervisor makes to a serving process. Start-up is the first three, in
// order.
const (
	Prepare        link.Method[PrepareRequest, Plan]     = "prepare"
	Start          link.Method[StartRequest, Banner]     = "start"
	BeginAccepting link.Method[HandoverState, link.None] = "succeed" // The process accepts clients only after this call.

	SetLimits  link.Method[control.Limits, link.None]        = "set-limits"
	SetBans    link.Method[[]control.Ban, link.None]         = "set-bans"
	AddBan     link.Method[control.Ban, link.None]           = "add-ban"
	LiftBans   link.Method[netip.Prefix, int]                = "pardon"
	Disconnect link.Method[control.Target, int]              = "cut"
	Adopt      link.Method[[]control.ClientUsage, link.None] = "adopt"
	Reopen     link.Method[link.None, []string]              = "reopen" // It reopens logs and certificates, and returns what failed.

	Ping        link.Method[link.None, link.None]        = "ping" // It is answered without involving the event loops.
	GetCounters link.Method[link.None, control.Counters] = "count"
	GetLoad     link.Method[link.None, Load]             = "weigh"
	Describe    link.Method[link.None, json.RawMessage]  = "describe" // Only package status reads it.

	StopAccepting link.Method[link.None, []control.ClientUsage] = "retire"
	Drain         link.Method[time.Duration, int]               = "drain" // It returns the number of downloads that remain.
)

// These are the calls that a serving process makes to the supervisor, in addition to GetState. The
// process can open only the files that its plan names. It made that plan before it read anything from
// a client.
const (
	OpenLog        link.Method[Path, File]                       = "open-log"
	OpenSecret     link.Method[Path, File]                       = "open-secret"
	OpenSyslog     link.Method[link.None, File]                  = "open-syslog"
	StoreSecrets   link.Method[[]Secret, link.None]              = "keep"   // It stores the secrets in use, for a restart.
	ReportStopping link.Method[link.None, link.None]             = "resign" // The process got SIGTERM directly, and needs a replacement.
	ForwardUsage   link.Method[[]control.ClientUsage, link.None] = "bequeath"
	ReportExit     link.Method[ExitReport, link.None]            = "leave"
)

// A Path is text that need not be UTF-8. It is sent as base64, because JSON would replace invalid
// bytes.
type Path string

func (p Path) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(p)), nil
}

func (p *Path) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	*p = Path(decoded)
	return err
}

// A Role is what a listener is for.
type Role string

const (
	Plain Role = "plain"
	TLS   Role = "tls"
	Admin Role = "admin"
)

// A PrepareRequest holds what a serving process cannot find out for itself.
type PrepareRequest struct {
	Config    []byte // If it is not nil, it is used instead of the configuration file's contents.
	Previous  []byte // The configuration that the current process was started with.
	Activated []Role // The listeners that systemd passed.

	// The first release's supervisor leaves these empty.
	Reason  StartReason `json:"Occasion"`
	Renewal bool        // With Restart, it means that the previous process is still serving.
	Places  []Place     // The places of the last plan that worked.
	Folder  Path        // The name of the current folder when the supervisor started.

	// KeepsFrequencies says that the supervisor knows ClientRequests and FileRepeats of control.Limits. An
	// earlier one drops them from the limits that it passes on.
	KeepsFrequencies bool
}

// A StartReason says why a serving process is started.
type StartReason string

const (
	Requested StartReason = "requested" // The first start, a reload or an upgrade.
	Restart   StartReason = "restart"   // The last process ended, or is out of date.
)

// A Plan is what a serving process needs from the supervisor, according to the configuration.
type Plan struct {
	Config []byte

	// Two plans with one Identity differ only in Limits, so one process can serve both.
	Identity string

	// Fixed holds, by flag, the settings that the supervisor applies only at its own start.
	Fixed map[string]string `json:"Lasting"`

	Addresses     []Address
	Logs, Secrets []Path
	ErrorLog      Log
	Places        []Place

	Limits             control.Limits
	PrefixV4, PrefixV6 int
	DrainTimeout       time.Duration

	// Warnings are probable mistakes in the configuration, a line each.
	Warnings []string
}

// An Address is where to listen, as the user wrote it.
type Address struct {
	Role Role
	Text Path

	// MPTCP asks that a new TCP socket be an MPTCP one. The first release's supervisor ignores it.
	MPTCP bool `json:",omitempty"`
}

// A Log says where a log goes: to File if that is set, otherwise to syslog if Syslog is set, and
// otherwise to a standard stream.
type Log struct {
	File    Path
	Syslog  bool
	Verbose bool
}

// A StartRequest passes the listeners to a serving process. Roles has one entry for each descriptor.
type StartRequest struct {
	link.Attached
	Roles  []Role
	Limits control.Limits
	Kept   []Secret // At a restart, these replace certificate and key files that no longer load.
}

// A Secret is the contents of a certificate or key file.
type Secret struct {
	Path Path
	Text []byte
}

// HandoverState is the state that a serving process needs before it accepts its first client.
type HandoverState struct {
	Bans  []control.Ban
	Usage []control.ClientUsage `json:"Standings"`
}

// A Banner is what to print once a process serves.
type Banner string

// A File carries one descriptor.
type File struct{ link.Attached }

// Load measures a process's work, so that the supervisor can divide the server-wide limits.
type Load struct {
	Clients int // Clients that have a transfer under way.
	Large   int // Transfers that need a slot.
}

// An ExitReport is the last message that a serving process sends.
type ExitReport struct {
	Counters control.Counters
	CutOff   int // Downloads that were still running at the drain timeout.
}
