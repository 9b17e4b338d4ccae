package serve

import (
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/console"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/lifecycle"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/listen"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// Run serves until a signal says to stop.
func (c *Command) Run() error {
	cfg, err := c.config()
	if err != nil {
		return err
	}
	logs, err := c.Logging.open()
	if err != nil {
		return err
	}
	cfg.AccessLog = logs.access
	cfg.Conn = cli.ConnConfig(c.Engine, c.Limits, logs.errors)

	process := lifecycle.Prepare(cfg.Conn.Loops)
	process.OnHangUp(logs.reopen)
	listeners, err := listen.All(c.Listening.Addresses())
	if err != nil {
		return err
	}
	server, err := httpx.Start(cfg, listeners...)
	if err != nil {
		return fmt.Errorf("cannot start: %w", err)
	}

	out := console.New(os.Stderr)
	defer out.Close()
	out.Say("%v", c.banner(cfg, listeners, server.Info()))
	process.Wait(server, c.Limits.DrainTimeout, out)
	return nil
}

func (c *Command) banner(cfg httpx.Config, listeners []*conn.Listener, info conn.Info) banner.Banner {
	serving := []string{absolute(c.Root)}
	for _, mount := range c.Files.Mount {
		serving = append(serving, absolute(mount.Dir)+" as "+mount.Prefix+"/")
	}
	var bound []net.Addr
	for _, listener := range listeners {
		bound = append(bound, listener.Addr())
	}
	return banner.Banner{
		Serving:   serving,
		Scheme:    "http",
		Bound:     bound,
		Listening: c.Listening,
		Limits:    c.Limits,
		Info:      info,
		More: fmt.Sprintf("head-timeout=%v keepalive-timeout=%v max-head=%v",
			cfg.HeadTimeout, cfg.KeepAliveTimeout, c.Requests.MaxHead),
	}
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
