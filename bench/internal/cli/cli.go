// Package cli is the command line of ringserve-bench.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/bench/internal/lab"
)

const (
	statusFailed      = 1
	statusUsage       = 2
	statusInterrupted = 130
)

// An exitStatus ends the program without a further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

type commands struct {
	Run     runCommand     `cmd:"" default:"withargs" help:"Compare ringserve's engines and the installed peers (the default)."`
	Vary    varyCommand    `cmd:"" help:"Measure one of ringserve's switches at a time."`
	Compare compareCommand `cmd:"" help:"Race sets of ringserve's flags, or binaries."`
	Diff    diffCommand    `cmd:"" help:"Compare the results of two runs."`
	Load    loadCommand    `cmd:"" help:"Run the load generator alone against a URL."`

	Launch   launchCommand `cmd:"" hidden:""`
	Agent    agentCommand  `cmd:"" hidden:""`
	Floor    floorCommand  `cmd:"" hidden:""`
	GoServer goCommand     `cmd:"" hidden:""`

	Version kong.VersionFlag `help:"Print the version and exit."`
}

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	parser := kong.Must(&commands{},
		kong.Name("ringserve-bench"),
		kong.Description("Measure ringserve beside other file servers, and write a report."),
		kong.Help(printHelp),
		kong.WithHyphenPrefixedParameters(true),
		kong.BindToProvider(interruptible),
		kong.Vars{
			"version":   version(),
			"workloads": strings.Join(lab.WorkloadNames(), ", "),
			"defaults":  strings.Join(lab.DefaultWorkloads, ", "),
			"servers":   strings.Join(serverNames(), ", "),
			"switches":  strings.Join(lab.SwitchNames(), ", "),
		})
	command, err := parser.Parse(separateSettings(parser.Model, os.Args[1:]))
	if err != nil {
		fmt.Fprintf(os.Stderr, "ringserve-bench: %v; see --help\n", err)
		return statusUsage
	}
	var status exitStatus
	switch err := command.Run(); {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "ringserve-bench: interrupted")
		return statusInterrupted
	default:
		fmt.Fprintln(os.Stderr, "ringserve-bench:", err)
		return statusFailed
	}
}

// interruptible returns a context that a signal cancels, for the commands that ask for one. Later
// signals are ignored, so that nothing interrupts the cleanup.
func interruptible() (context.Context, error) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// Writing to a closed pipe must not kill the process either.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		cancel()
	}()
	return ctx, nil
}

func version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		module = info.Main.Version
	}
	return "ringserve-bench " + module + " " + runtime.Version()
}
