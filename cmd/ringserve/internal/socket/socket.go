// Package socket is the command that serves echo and discard (RFC 862 and 863), or relays to another server.
// Its protocols use only what package conn offers to any program.
package socket

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/supervisor"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

// Command holds the flags of "ringserve socket".
type Command struct {
	Protocol string `arg:"" enum:"echo,discard,relay" help:"echo sends back what it receives; discard drops it; relay passes it to the target."`
	Target   string `arg:"" optional:"" help:"For relay: HOST:PORT or unix:PATH."`

	Listening cli.Listening `embed:"" group:"listening"`
	Limits    cli.Limits    `embed:"" group:"limits"`
	Sharing   cli.Sharing   `embed:"" group:"sharing"`
	Process   cli.Process   `embed:"" group:"service"`
	Errors    cli.Errors    `embed:"" group:"logs"`
	Engine    cli.Engine    `embed:"" group:"engine"`
}

// Run starts the supervisor, which calls Prepare in each serving process.
func (c *Command) Run(invocation *cli.Invocation) error { return supervisor.Run(c.Process, invocation) }

// Prepare implements serving.Command.
func (c *Command) Prepare(invocation *cli.Invocation) (*serving.Service, error) {
	service := &serving.Service{
		Banner: banner.Banner{
			Serving: []string{c.Protocol}, Scheme: "tcp", Listening: c.Listening, Limits: c.Limits, Engine: c.Engine,
			Sharing: cli.SharingConfig(c.Sharing, cli.Transfers{}),
		},
		Errors: c.Errors, Process: c.Process, Start: c.start,
	}
	if err := c.Sharing.Check(); err != nil {
		return nil, err
	}
	var files cli.NetworkFiles
	if err := files.Apply(&c.Sharing, &service.Sharing); err != nil {
		return nil, err
	}
	service.Stamps, service.Warnings = files.Stamps, slices.Concat(invocation.Warnings, files.Warnings)
	switch {
	case c.Protocol == "relay":
		return service, prepareRelay(service, c.Target)
	case c.Target != "":
		return nil, fmt.Errorf("%s takes no target, but %q was given", c.Protocol, c.Target)
	}
	return service, nil
}

func (c *Command) start(config conn.Config, _ io.Writer, listeners []*conn.Listener) (serving.Server, control.Server, error) {
	return startServer(config, func() conn.Handler { return protocol{echo: c.Protocol == "echo"} }, listeners)
}

func startServer(config conn.Config, newHandler func() conn.Handler, listeners []*conn.Listener) (serving.Server, control.Server, error) {
	server, err := conn.Start(config, newHandler, listeners...)
	if err != nil {
		return nil, nil, err
	}
	return server, private.Get(server), nil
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

// admitted is the State of a connection that the limits have let in.
type admitted struct{}

func (protocol) Closed(*conn.Conn) {}
