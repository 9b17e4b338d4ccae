// Package socket is the command that serves echo and discard (RFC 862 and 863).
// Its protocols use only what package conn offers to any program.
package socket

import (
	"errors"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/launch"
	"github.com/ringserve/ringserve/conn"
)

// Command holds the flags of "ringserve socket".
type Command struct {
	Protocol string `arg:"" enum:"echo,discard" help:"echo sends back what it receives; discard drops it."`

	Listening cli.Listening `embed:"" group:"Listening:"`
	Limits    cli.Limits    `embed:"" group:"Limits:"`
	Sharing   cli.Sharing   `embed:"" group:"Sharing:"`
	Errors    cli.Errors    `embed:"" group:"Logs:"`
	Engine    cli.Engine    `embed:"" group:"Engine:"`
}

// Run serves until a signal says to stop.
func (c *Command) Run() error {
	logs, err := launch.OpenLogs(c.Errors)
	if err != nil {
		return err
	}
	about := banner.Banner{
		Serving: []string{c.Protocol}, Scheme: "tcp", Listening: c.Listening, Limits: c.Limits, Engine: c.Engine,
		Sharing: cli.SharingConfig(c.Sharing, cli.Transfers{}),
	}
	return launch.Run(about, logs, func(config conn.Config, listeners []*conn.Listener) (launch.Server, error) {
		return conn.Start(config, func() conn.Handler { return protocol{echo: c.Protocol == "echo"} }, listeners...)
	})
}

type protocol struct{ echo bool }

func (p protocol) Serve(c *conn.Conn) {
	if c.State == nil {
		switch err := c.Admit(); {
		case errors.Is(err, conn.ErrPending):
			return
		case err != nil || c.Surplus():
			c.Close() // These protocols have no way to say why.
			return
		}
		c.State = admitted{}
	}
	if p.echo {
		_, _ = c.Write(c.Input())
	}
	c.Consume(len(c.Input()))
	if c.InputEnded() || c.Draining() {
		c.Close()
	}
}

type admitted struct{}

func (protocol) Closed(*conn.Conn) {}
