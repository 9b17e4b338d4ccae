package serve

import (
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/supervisor"
)

// Command is "ringserve serve".
type Command struct{ Settings }

// Run starts the supervisor, which calls Prepare in each serving process.
func (c *Command) Run(invocation *cli.Invocation) error { return supervisor.Run(c.Process, invocation) }

// Help implements kong.HelpProvider.
func (*Command) Help() string {
	return `SIGTERM or Ctrl-C lets downloads finish, and a second one quits at once. SIGHUP reloads and reopens the logs. SIGUSR2 upgrades the binary.

Examples:

	ringserve                                    this folder, to this machine
	ringserve --listen :8080 ~/files             a folder, to everyone
	ringserve -p 9000 big.iso                    one file
	ringserve --mount /iso=/mnt/disk2 /srv       two trees
	ringserve --config /etc/ringserve/ringserve.toml`
}
