package serve

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/launch"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// Run serves until a signal says to stop.
func (c *Command) Run() error {
	cfg, err := c.config()
	if err != nil {
		return err
	}
	logs, err := launch.OpenLogs(c.Errors)
	if err != nil {
		return err
	}
	if !c.Logging.Quiet {
		if cfg.AccessLog, err = logs.Open("--access-log", c.Logging.AccessLog, os.Stdout); err != nil {
			return err
		}
	}
	return launch.Run(c.banner(cfg), logs, func(sockets conn.Config, listeners []*conn.Listener) (launch.Server, error) {
		cfg.Conn = sockets
		return httpx.Start(cfg, listeners...)
	})
}

func (c *Command) banner(cfg httpx.Config) banner.Banner {
	serving := []string{absolute(c.Root)}
	for _, mount := range c.Files.Mount {
		serving = append(serving, absolute(mount.Dir)+" as "+mount.Prefix+"/")
	}
	return banner.Banner{
		Serving:   serving,
		Scheme:    "http",
		Listening: c.Listening,
		Limits:    c.Limits,
		Engine:    c.Engine,
		Sharing:   cli.SharingConfig(c.Sharing, c.Transfers),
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
