// Package serving is the process that serves clients, whatever the protocol. The
// supervisor starts it with all its own rights. It reads the configuration, says what it
// needs, is given that, confines itself, and only then accepts.
package serving

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
)

// A Command is one that serves.
type Command interface {
	// Prepare checks all that can be checked without listening, and changes nothing.
	Prepare(*cli.Invocation) (*Service, error)
}

// A Restarter is a Command that can serve without some of what its flags name.
type Restarter interface {
	// PrepareRestart is Prepare for a process that the operator did not ask for. Nobody
	// would read a refusal, so it leaves out what it cannot have, and serves the rest.
	// Previous is the places of the last good plan.
	PrepareRestart(invocation *cli.Invocation, previous []wire.Place) (*Service, error)
}

// An Omission is something that a restarted process serves without.
type Omission struct {
	Cause       error
	Consequence string // Such as "signed links get 503".
}

// A Service is what a command has made of its flags.
type Service struct {
	banner.Banner
	Errors  cli.Errors
	Process cli.Process
	Proxies cli.Proxies
	Sandbox sandbox.Policy

	KeepsAccessLog bool
	AccessLog      string

	// Stamps tell apart the files that the same flags name at different times.
	Stamps []string

	// Places are watched while the process serves. OmittedPlaces says, by index, why a
	// restart left a served one out.
	Places        []wire.Place
	OmittedPlaces map[int]error

	// Omissions are logged once Start has returned.
	Omissions []Omission

	// Warnings are reported at a start, at every reload and by "ringserve check". See Warnf.
	Warnings []string

	// BeforeSandbox opens and makes what the service needs, with the rights of whoever
	// started the server. Its errors are the start's. The log may block.
	BeforeSandbox []func(*slog.Logger) error

	// AtExit runs when the process is about to end, also if its supervisor has died.
	AtExit []func()

	// Start is called inside the sandbox. The access log may be nil.
	Start func(config conn.Config, accessLog io.Writer, listeners []*conn.Listener) (Server, control.Server, error)
}

// A Server is a started one.
type Server interface {
	Info() conn.Info
	Stats() conn.Stats
	Shutdown(context.Context) error
}

func (s *Service) logAt(path string) wire.Log {
	return wire.Log{File: wire.Path(path), Syslog: s.Process.Syslog || s.Process.Daemon, Verbose: s.Errors.Verbose}
}

func (s *Service) plan(invocation *cli.Invocation) wire.Plan {
	sharing := s.Sharing
	plan := wire.Plan{
		Config:   invocation.ConfigText(),
		Identity: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %v", invocation.Identity(), s.Stamps, s.Sandbox.Account))),
		Lasting: map[string]string{
			"--daemon": fmt.Sprint(s.Process.Daemon), "--pid-file": fmt.Sprintf("%q", s.Process.PIDFile), "--control": fmt.Sprintf("%q", s.Process.Control),
		},
		ErrorLog: s.logAt(s.Errors.ErrorLog), Places: s.Places,
		Limits: control.Limits{
			Rate: sharing.Rate, ClientRate: sharing.ClientRate, ClientConns: sharing.ClientConns, Quota: sharing.Quota,
			QuotaPeriod: sharing.QuotaPeriod, Slots: sharing.Slots, MaxSegments: sharing.MaxSegments, BanTime: sharing.BanTime,
		},
		PrefixV4: sharing.PrefixV4, PrefixV6: sharing.PrefixV6, DrainTimeout: s.Limits.DrainTimeout,
		Warnings: s.firstWarnings(),
	}
	listen := func(role wire.Role, addresses []string) {
		for _, address := range addresses {
			plan.Addresses = append(plan.Addresses, wire.Address{Role: role, Text: wire.Path(address)})
		}
	}
	listen(wire.Plain, s.Listening.Addresses())
	listen(wire.TLS, s.Listening.ListenTLS)
	listen(wire.Admin, s.Process.Admin)
	for _, path := range slices.Concat(s.Listening.TLSCert, s.Listening.TLSKey) {
		plan.Secrets = append(plan.Secrets, wire.Path(path))
	}
	if plan.Logs = []wire.Path{plan.ErrorLog.File}; s.KeepsAccessLog {
		plan.Logs = append(plan.Logs, wire.Path(s.AccessLog))
	}
	return plan
}
