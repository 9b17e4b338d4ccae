// Package launch is what every serving command does: listen, start, print the
// banner, and wait for a signal.
package launch

import (
	"fmt"
	"os"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/console"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/lifecycle"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/listen"
	"github.com/ringserve/ringserve/conn"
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
	process.OnHangUp(logs.reopen)
	listeners, err := listen.All(b.Listening.Addresses())
	if err != nil {
		return err
	}
	server, err := start(config, listeners)
	if err != nil {
		return fmt.Errorf("cannot start: %w", err)
	}

	for _, listener := range listeners {
		b.Bound = append(b.Bound, listener.Addr())
	}
	b.Info = server.Info()
	out := console.New(os.Stderr)
	defer out.Close()
	out.Say("%v", b)
	process.Wait(server, b.Limits.DrainTimeout, out)
	return nil
}
