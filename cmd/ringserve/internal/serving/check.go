package serving

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/certs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// Check is all that "ringserve check" can know of a service.
func (s *Service) Check() error {
	if err := s.settle(nil); err != nil || len(s.Listening.TLSCert) == 0 {
		return err
	}
	_, err := certs.Load(s.Listening.TLSCert, s.Listening.TLSKey, certs.OwnFiles{}, slog.New(slog.DiscardHandler))
	return err
}

// settle checks the flags that every service has.
func (s *Service) settle(activated []wire.Role) (err error) {
	flags := &s.Listening
	flags.Activated = slices.Contains(activated, wire.Plain) || slices.Contains(activated, wire.TLS)
	switch secure := len(flags.ListenTLS) > 0 || slices.Contains(activated, wire.TLS); {
	case secure && len(flags.TLSCert) == 0:
		return errors.New("--listen-tls needs a certificate; give --tls-cert and --tls-key")
	case !secure && len(flags.TLSCert)+len(flags.TLSKey) > 0:
		return errors.New("--tls-cert: a certificate is given, but nothing would use it; add --listen-tls, such as --listen-tls :443")
	case s.Proxies.ProxyProtocol && len(s.Proxies.TrustedProxy) == 0:
		return errors.New("--proxy-protocol would believe nobody; name the balancer with --trusted-proxy")
	}
	if s.Sandbox.Off = s.Process.NoSandbox; s.Process.User != "" {
		s.Sandbox.Account, err = sandbox.LookUp(s.Process.User)
	}
	return err
}
