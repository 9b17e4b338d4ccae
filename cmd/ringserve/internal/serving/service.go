// Package serving is the process that serves clients, whatever the protocol, like an nginx worker. It
// starts with the supervisor's privileges. It reads the configuration, sends the supervisor a plan,
// receives the listeners, enters the sandbox, and only then accepts.
package serving

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/acme"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/engines"
)

// A Command is a subcommand that runs a server.
type Command interface {
	// Prepare checks all that can be checked without listening, and changes nothing.
	Prepare(*cli.Invocation) (*Service, error)
}

// A Restarter is a Command that can serve without some of what its flags name.
type Restarter interface {
	// PrepareRestart is Prepare for a process that the operator did not ask for. Nobody is there to
	// fix an error, so it omits what is unavailable and serves the rest. Previous holds the places of
	// the last plan that worked.
	PrepareRestart(invocation *cli.Invocation, previous []wire.Place) (*Service, error)
}

// An Omission is something that a restarted process serves without.
type Omission struct {
	Cause       error
	Consequence string // Such as "signed links get 503".
}

// A Service is a server's checked configuration, with the functions that start it.
type Service struct {
	banner.Banner
	Errors  cli.Errors
	Process cli.Process
	Proxies cli.Proxies
	Sandbox sandbox.Policy

	// Protocols are what TLS listeners offer by ALPN, the preferred one first.
	Protocols []string
	// ACME supplies the certificates if it is not nil. A hook in BeforeSandbox starts it.
	ACME *acme.Manager

	// BlockingThreads is how many threads are often in long system calls, besides those of downloads.
	BlockingThreads int

	KeepsAccessLog bool
	AccessLog      string

	// SiteLogs are further access logs, by path. See AddSiteLog.
	SiteLogs map[string]*SiteLog

	// Stamps identify the files that the flags name, so that a reload notices when one was replaced.
	Stamps []string

	// Places are watched while the process serves. OmittedPlaces says, by index, why a
	// restart left a served one out.
	Places        []wire.Place
	OmittedPlaces map[int]error

	// Omissions are logged once Start has returned.
	Omissions []Omission

	// Warnings are reported at a start, at every reload and by "ringserve check". See Warnf.
	Warnings []string

	// BeforeSandbox opens and creates what the service needs, with the privileges of whoever started
	// the server. An error fails the start. The log may block.
	BeforeSandbox []func(*slog.Logger) error

	// AfterSandbox runs inside the sandbox, as the user who serves, just before Start. An error fails the start.
	AfterSandbox []func() error
	// AtExit runs when the process is about to end, also if its supervisor has died.
	AtExit []func()

	// Start is called inside the sandbox. The access log may be nil.
	Start func(config conn.Config, accessLog io.Writer, listeners []*conn.Listener) (Server, control.Server, error)
}

// A Server is a running server.
type Server interface {
	Info() conn.Info
	Stats() conn.Stats
	Shutdown(context.Context) error
}

// startConfined runs the AfterSandbox hooks, and then Start.
func (s *Service) startConfined(config conn.Config, accessLog io.Writer, listeners []*conn.Listener) (Server, control.Server, error) {
	for _, hook := range s.AfterSandbox {
		if err := hook(); err != nil {
			return nil, nil, s.explainStartError(err)
		}
	}
	server, controller, err := s.Start(config, accessLog, listeners)
	if err != nil {
		return nil, nil, s.explainStartError(err)
	}
	return server, controller, nil
}

func (s *Service) explainStartError(err error) error {
	if errors.Is(err, fs.ErrPermission) && s.Sandbox.Account != nil {
		return fmt.Errorf("--user: %s cannot serve: %w; let that user read it, and enter the folders above it", s.Process.User, err)
	}
	return fmt.Errorf("cannot start: %w", err)
}

func (s *Service) logAt(path string) wire.Log {
	return wire.Log{File: wire.Path(path), Syslog: s.Process.Syslog || s.Process.Daemon, Verbose: s.Errors.Verbose}
}

func (s *Service) plan(invocation *cli.Invocation) wire.Plan {
	sharing := s.Sharing
	plan := wire.Plan{
		Config:   invocation.ConfigText(),
		Identity: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %v", invocation.Identity(), s.Stamps, s.Sandbox.Account))),
		Fixed: map[string]string{
			"--daemon": fmt.Sprint(s.Process.Daemon), "--pid-file": fmt.Sprintf("%q", s.Process.PIDFile), "--control": fmt.Sprintf("%q", s.Process.Control),
		},
		ErrorLog: s.logAt(s.Errors.ErrorLog), Places: s.Places,
		Limits:   control.Sharing(sharing).Limits(),
		PrefixV4: sharing.PrefixV4, PrefixV6: sharing.PrefixV6, DrainTimeout: s.Limits.DrainTimeout,
		Warnings: s.firstWarnings(),
	}
	mptcp := engines.WantsMPTCP(s.Engine.Experiments.IOFeatures)
	if mptcp {
		// The key is absent otherwise, as in the plans of releases that do not know it.
		plan.Fixed["--io-features=+mptcp"] = "true"
	}
	listen := func(role wire.Role, addresses []string) {
		for _, address := range addresses {
			plan.Addresses = append(plan.Addresses, wire.Address{Role: role, Text: wire.Path(address), MPTCP: mptcp && role != wire.Admin})
		}
	}
	listen(wire.Plain, s.Listening.Addresses())
	listen(wire.TLS, s.Listening.ListenTLS)
	listen(wire.Admin, s.Process.Admin)
	for _, path := range slices.Concat(s.Listening.TLSCert, s.Listening.TLSKey) {
		plan.Secrets = append(plan.Secrets, wire.Path(path))
	}
	plan.Logs = []wire.Path{plan.ErrorLog.File}
	if s.KeepsAccessLog {
		plan.Logs = append(plan.Logs, wire.Path(s.AccessLog))
	}
	for _, path := range s.SiteLogPaths() {
		plan.Logs = append(plan.Logs, wire.Path(path))
	}
	return plan
}
