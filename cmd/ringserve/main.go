// Ringserve serves a folder or one file over HTTP, on io_uring.
// Run "ringserve --help" for its flags.
package main

import (
	"fmt"
	"os"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/probe"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serve"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/socket"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	var commands struct {
		Serve  serve.Command  `cmd:"" default:"withargs" help:"Serve a folder or one file over HTTP."`
		Probe  probe.Command  `cmd:"" help:"Show what this kernel offers, and what would be used."`
		Socket socket.Command `cmd:"" help:"Run a raw socket server: echo or discard."`
	}
	run, err := cli.Parse(&commands, os.Args[1:])
	if err != nil {
		fail(exitUsage, err)
	}
	if err := run(); err != nil {
		fail(exitFailure, err)
	}
}

func fail(status int, err error) {
	fmt.Fprintln(os.Stderr, "ringserve:", cli.OneLine(err))
	os.Exit(status)
}
