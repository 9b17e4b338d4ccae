// Package wire is what the supervisor, its serving processes and "ringserve ctl" say
// to each other.
//
// An upgrade leaves the supervisor as it is, so it must get on with every later
// release. That is why it knows no flag: a serving process reads the configuration, and
// tells it what it needs. Add calls and fields; never rename or retype one.
package wire

import (
	"encoding/base64"
	"encoding/json"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/internal/control"
)

// A serving process knows itself by its name, and has its link and its program open.
const (
	ServingName = "ringserve: serving"
	LinkFD      = 3
	ProgramFD   = 4
)

// What the supervisor asks of a serving process. It begins with the first three.
const (
	Prepare link.Method[Circumstances, Plan] = "prepare"
	Start   link.Method[Inheritance, Banner] = "start"
	Succeed link.Method[Estate, link.None]   = "succeed" // Only now does it accept.

	SetLimits link.Method[control.Limits, link.None]     = "set-limits"
	SetBans   link.Method[[]control.Ban, link.None]      = "set-bans"
	AddBan    link.Method[control.Ban, link.None]        = "add-ban"
	Pardon    link.Method[netip.Prefix, int]             = "pardon"
	Cut       link.Method[control.Target, int]           = "cut"
	Adopt     link.Method[[]control.Standing, link.None] = "adopt"
	Reopen    link.Method[link.None, []string]           = "reopen" // Logs and certificates. It answers with what failed.

	Ping     link.Method[link.None, link.None]        = "ping" // It is answered without the loops.
	Count    link.Method[link.None, control.Counters] = "count"
	Weigh    link.Method[link.None, Load]             = "weigh"
	Describe link.Method[link.None, json.RawMessage]  = "describe" // Only package status reads it.

	Retire link.Method[link.None, []control.Standing] = "retire"
	Drain  link.Method[time.Duration, int]            = "drain" // It answers with the downloads that remain.
)

// What a serving process asks of the supervisor, beside Gather. It can open only what its
// plan named, which it made before it had read a client's byte.
const (
	OpenLog    link.Method[Path, File]                    = "open-log"
	OpenSecret link.Method[Path, File]                    = "open-secret"
	OpenSyslog link.Method[link.None, File]               = "open-syslog"
	Keep       link.Method[[]Secret, link.None]           = "keep"   // Secrets that have worked.
	Resign     link.Method[link.None, link.None]          = "resign" // It was told to stop by somebody else.
	Bequeath   link.Method[[]control.Standing, link.None] = "bequeath"
	Leave      link.Method[Farewell, link.None]           = "leave"
)

// A Path is text that need not be UTF-8, which JSON would spoil.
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

// Circumstances is what a serving process cannot find out for itself.
type Circumstances struct {
	Config    []byte // If it is not nil, it stands for what the configuration file holds now.
	Previous  []byte // What it held for the process that serves.
	Activated []Role // The listeners that systemd passed.

	// The first release's supervisor leaves these empty.
	Occasion Occasion
	Renewal  bool    // At a Restart, the last process still serves.
	Places   []Place // Those of the last good plan.
	Folder   Path    // The name of the current folder when the supervisor started.
}

// An Occasion says why a serving process is started.
type Occasion string

const (
	Requested Occasion = "requested" // The first start, a reload or an upgrade.
	Restart   Occasion = "restart"   // The last process ended, or is out of date.
)

// A Plan is what a serving process has made of the configuration.
type Plan struct {
	Config []byte

	// Two plans with one Identity differ only in Limits, so one process can serve both.
	Identity string

	// Lasting is the settings that the supervisor acted on at its own start, by flag.
	Lasting map[string]string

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
}

// A Log goes to its file, or else to syslog, or else to a standard stream.
type Log struct {
	File    Path
	Syslog  bool
	Verbose bool
}

// Inheritance is what a serving process starts with. It has a role for each listener.
type Inheritance struct {
	link.Attached
	Roles  []Role
	Limits control.Limits
	Kept   []Secret // After a crash, for a secret that no longer works.
}

// A Secret is what a file held.
type Secret struct {
	Path Path
	Text []byte
}

// Estate is what a serving process must know before its first client.
type Estate struct {
	Bans      []control.Ban
	Standings []control.Standing
}

// A Banner is what to print once a process serves.
type Banner string

// A File is one descriptor.
type File struct{ link.Attached }

// Load is a process's claim on the limits that are for the whole server.
type Load struct {
	Clients int // With a transfer under way.
	Large   int // Transfers that need a slot.
}

// Farewell is a process's last word.
type Farewell struct {
	Counters control.Counters
	CutOff   int // Downloads that outlasted the drain.
}
