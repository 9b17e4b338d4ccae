// Package launch is what every serving command does: listen, start, print the
// banner, and wait for a signal.
package launch

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/certs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/console"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/lifecycle"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/listen"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/asynclog"
)

// A Server is a started server.
type Server interface {
	lifecycle.Server
	Info() conn.Info
}

// A Starter starts a protocol's server.
type Starter func(conn.Config, []*conn.Listener) (Server, error)

// Run serves until a signal says to stop. The banner holds the command's flags.
func Run(b banner.Banner, logs *Logs, start Starter) error {
	config := cli.ConnConfig(b.Engine, b.Limits, logs.errors)
	config.Sharing = b.Sharing
	process := lifecycle.Prepare(config.Loops)
	secure, renew, err := loadTLS(b, logs)
	if err != nil {
		return err
	}
	process.OnHangUp(func() {
		renew()
		logs.reopen()
	})
	listeners, err := listen.All(b.Listening.Addresses(), b.Listening.ListenTLS, secure)
	if err != nil {
		return err
	}
	server, err := start(config, listeners)
	if err != nil {
		return fmt.Errorf("cannot start: %w", err)
	}

	for _, listener := range listeners {
		if listener.IsTLS() {
			b.Secure = append(b.Secure, listener.Addr())
		} else {
			b.Bound = append(b.Bound, listener.Addr())
		}
	}
	b.Info = server.Info()
	out := console.New(os.Stderr)
	defer out.Close()
	out.Say("%v", b)
	process.Wait(server, b.Limits.DrainTimeout, out)
	return nil
}

func loadTLS(b banner.Banner, logs *Logs) (config *tls.Config, renew func(), err error) {
	flags := b.Listening
	switch listens := len(flags.ListenTLS) > 0; {
	case listens && len(flags.TLSCert) == 0:
		return nil, nil, errors.New("--listen-tls needs a certificate; give --tls-cert and --tls-key")
	case !listens && len(flags.TLSCert)+len(flags.TLSKey) > 0:
		return nil, nil, errors.New("a certificate is given, but nothing would use it; add --listen-tls, such as --listen-tls :443")
	case !listens:
		return nil, func() {}, nil
	}
	log, _ := asynclog.New(logs.errors) // A log that blocks must not stop handshakes.
	store, err := certs.Load(flags.TLSCert, flags.TLSKey, log)
	if err != nil {
		return nil, nil, err
	}
	if b.Scheme == "http" {
		return store.Config("http/1.1"), store.Reload, nil
	}
	return store.Config(), store.Reload, nil
}
