package serving

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/certs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/private"
)

// trialPool is the buffer pool of a trial start. It is small because a real server may be running too.
const trialPool = 2 << 20

// Check checks the common flags and the certificates, and returns the plan for a supervisor.
func (s *Service) Check(invocation *cli.Invocation) (wire.Plan, error) {
	err := s.checkCommonFlags(invocation.Activated)
	if err == nil && len(s.Listening.TLSCert) > 0 {
		_, err = certs.Load(s.Listening.TLSCert, s.Listening.TLSKey, certs.OwnFiles{}, slog.New(slog.DiscardHandler))
	}
	return s.plan(invocation), err
}

// TryStart changes root and user as a serving process does, which cannot be undone. It then starts the
// server on that many unnamed Unix sockets and stops it without accepting. This finds files that the
// user may not read, a missing engine, and limits that are too low.
func (s *Service) TryStart(sockets int) error {
	policy := s.Sandbox
	policy.Off = true // Landlock needs the files that BeforeSandbox would make.
	if _, err := sandbox.Enter(policy); err != nil {
		return err
	}
	var listeners []*conn.Listener
	for range sockets {
		listener, err := conn.Listen("unix:")
		if err != nil {
			return fmt.Errorf("cannot make a socket for each address: %w; raise the limit on open files with ulimit -n", err)
		}
		private.Set(listener, connapi.Listening{Postponed: true})
		listeners = append(listeners, listener)
	}
	config := cli.ConnConfig(s.Engine, s.Limits, slog.New(slog.DiscardHandler))
	config.Sharing, config.Proxies, config.BufferMemory = s.Sharing, s.Proxies.Config(), trialPool
	server, _, err := s.startConfined(config, nil, listeners)
	if err != nil {
		return err
	}
	return server.Shutdown(context.Background())
}

// checkCommonFlags checks the flags that every service has, and looks up the user to serve as.
func (s *Service) checkCommonFlags(activated []wire.Role) (err error) {
	flags := &s.Listening
	flags.Activated = slices.Contains(activated, wire.Plain) || slices.Contains(activated, wire.TLS)
	switch secure := len(flags.ListenTLS) > 0 || slices.Contains(activated, wire.TLS); {
	case secure && len(flags.TLSCert) == 0 && s.ACME == nil:
		return errors.New("--listen-tls needs a certificate; give --tls-cert and --tls-key")
	case !secure && s.ACME != nil:
		return errors.New("--acme: nothing would use the certificate; add --listen-tls, such as --listen-tls :443")
	case !secure && len(flags.TLSCert)+len(flags.TLSKey) > 0:
		return errors.New("--tls-cert: a certificate is given, but nothing would use it; add --listen-tls, such as --listen-tls :443")
	case !secure && flags.KernelTLS:
		return errors.New("--ktls: nothing would use it; add --listen-tls, such as --listen-tls :443")
	case s.Proxies.ProxyProtocol && len(s.Proxies.TrustedProxy) == 0:
		return errors.New("--proxy-protocol would believe nobody; name the balancer with --trusted-proxy")
	}
	if flags.KernelTLS {
		// This comes before the change of user, so that a server that starts as root loads the module.
		if err := conn.CheckKernelTLS(); err != nil {
			return fmt.Errorf("--ktls: %w; run modprobe tls as root, or leave out --ktls", err)
		}
	}
	s.Sandbox.Off = s.Process.NoSandbox
	if s.Process.User != "" {
		s.Sandbox.Account, err = sandbox.LookUp(s.Process.User)
	}
	return err
}
