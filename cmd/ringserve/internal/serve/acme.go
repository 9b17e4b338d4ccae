package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/acme"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// applyACMEDefaults makes a server with --acme and no address listen where authorities and browsers connect.
func (s *Settings) applyACMEDefaults(activated []wire.Role) {
	s.Listening.Activated = slices.Contains(activated, wire.Plain) || slices.Contains(activated, wire.TLS)
	if len(s.ACME.Domains) > 0 && s.Listening.IsDefault() {
		s.Listening.Listen, s.Listening.ListenTLS, s.RedirectHTTPS = []string{":80"}, []string{":443"}, true
	}
}

func (p *preparation) addACME() error {
	switch flags := p.ACME; {
	case len(flags.Domains) == 0 && flags.Email+flags.Directory+flags.Storage != "":
		return errors.New("--acme-email, --acme-directory and --acme-storage: nothing would use them; add --acme, such as --acme example.org")
	case len(flags.Domains) == 0:
		return nil
	case len(p.Listening.TLSCert)+len(p.Listening.TLSKey) > 0:
		return errors.New("--acme: it gets the certificates itself; leave out --tls-cert and --tls-key, or leave out --acme")
	}
	settings, err := acme.NewSettings(p.ACME, p.Process)
	if err != nil {
		return err
	}
	settings.HTTP = len(p.Listening.Listen) > 0 || slices.Contains(p.invocation.Activated, wire.Plain)
	storage := eventualPath(string(settings.Storage))
	for _, folder := range p.trees.folders {
		if encloses(storage, folder) {
			return fmt.Errorf("--acme-storage: %s holds %s, which is served; give the keys a folder of their own", settings.Storage, folder)
		}
	}
	p.config.Withhold = append(p.config.Withhold, storage)
	p.stampWritable(settings.Folder())
	p.service.Follow(settings.ResolverFiles()...)
	p.service.ACMEDomains, p.service.ACMEStorage = settings.Domains, string(settings.Storage)

	manager := acme.NewManager(settings)
	p.acme, p.service.ACME = &settings, manager
	p.hooks.AnswerChallenge = manager.AnswerHTTP
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
		return p.doWithout(manager.Start(p.backgroundLog(log)), "certificates may be missing, or not be renewed")
	})
	return nil
}

func (p *preparation) checkACME() error {
	if p.acme == nil {
		return nil
	}
	return acme.Check(*p.acme)
}
