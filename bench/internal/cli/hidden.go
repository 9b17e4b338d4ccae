package cli

import (
	"net/netip"
	"os"

	"github.com/ringserve/ringserve/bench/internal/content"
	"github.com/ringserve/ringserve/bench/internal/floor"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/remote"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// These commands are how the lab starts its own processes. They may change.

type launchCommand struct {
	CPU     []int    `name:"cpu"`
	Cgroup  []string `sep:"none"`
	Command []string `arg:""`
}

func (c *launchCommand) Run() error { return host.Launch(c.CPU, c.Cgroup, c.Command) }

type agentCommand struct{}

func (agentCommand) Run() error { return remote.Serve(os.Stdin, os.Stdout) }

type floorCommand struct {
	Addr               netip.AddrPort `arg:""`
	Path               string         `arg:""`
	Size               uint16         `arg:""`
	Echo, Close, Epoll bool
}

func (c *floorCommand) Run() error {
	body := make([]byte, c.Size)
	content.Of(c.Path).Fill(body, 0)
	return floor.Serve(c.Addr, floor.Options{Body: body, Echo: c.Echo, Close: c.Close, Epoll: c.Epoll})
}

type goCommand struct {
	Addr        string `arg:""`
	Root        string `arg:"" optional:""`
	Echo        bool
	Certificate string
}

func (c *goCommand) Run() error {
	if c.Echo {
		return servers.ServeEcho(c.Addr)
	}
	return servers.ServeFiles(c.Addr, c.Root, c.Certificate)
}
