// Ringserve serves a folder or one file over HTTP, on io_uring.
// Run "ringserve --help" for its flags.
package main

import (
	"fmt"
	"log/syslog"
	"os"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/acme"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/commands"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	if os.Args[0] == wire.ServingName {
		if err := serving.Run(parse); err != nil {
			fail(exitFailure, err)
		}
		return
	}
	if os.Args[0] == acme.ProcessName {
		if err := acme.Run(); err != nil {
			fail(exitFailure, err)
		}
		return
	}
	invocation, err := parse(nil)
	if err != nil {
		fail(exitUsage, err)
	}
	if err := invocation.Run(); err != nil {
		fail(exitFailure, err)
	}
}

func parse(config []byte) (*cli.Invocation, error) {
	return cli.Parse(new(commands.All), os.Args[1:], config)
}

func fail(status int, err error) {
	fmt.Fprintln(os.Stderr, logs.Priority(os.Stderr, syslog.LOG_ERR)+"ringserve:", cli.OneLine(err))
	os.Exit(status)
}
