// Package commands is the whole command line, from which the program, its man page and
// its completions are all made.
package commands

import (
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/usercmd"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/ctl"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/probe"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serve"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sign"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/socket"
)

// All is a grammar for package cli.
type All struct {
	Serve   serve.Command   `cmd:"" default:"withargs" help:"Serve a folder or one file over HTTP."`
	Check   serve.Check     `cmd:"" help:"Check a configuration, and print the settings that it gives."`
	Explain serve.Explain   `cmd:"" help:"Say which file, rules and limits a request would meet, and why."`
	Ctl     ctl.Command     `cmd:"" tool:"" help:"Inspect and control a running server."`
	User    usercmd.Command `cmd:"" tool:"" help:"Add, list, change and remove the users of protected folders."`
	Sign    sign.Command    `cmd:"" tool:"" help:"Print an expiring link to a protected path."`
	Probe   probe.Command   `cmd:"" tool:"" help:"Show what this kernel offers, and what would be used."`
	Socket  socket.Command  `cmd:"" help:"Run a raw socket server: echo, discard or a relay."`
}
