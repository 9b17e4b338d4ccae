package serve

import (
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/supervisor"
)

// Command is "ringserve serve".
type Command struct{ Settings }

// Run starts the supervisor, which calls Prepare in each serving process.
func (c *Command) Run(invocation *cli.Invocation) error { return supervisor.Run(c.Process, invocation) }
