package cli

import (
	"cmp"
	"fmt"

	"github.com/alecthomas/kong"
)

// An example is a command's arguments, and the sentence that says what they do.
type example struct{ purpose, args string }

// examples has those of each command. The default command's also introduce the program.
var examples = map[string][]example{
	"run": {
		{"Take a first look, in under a minute.", "--quick"},
		{"Race both engines and nginx on one workload.", "--workloads hot-small --servers uring,epoll,nginx"},
		{"Play your own traffic on your own files.", "--tree /srv/files --replay access.log"},
	},
	"vary":    {{"Measure multishot receives, on against off.", "vary multishot --workloads hot-small"}},
	"compare": {{"Race a flag against the defaults.", "compare '' '--body copy' --workloads hot-large"}},
	"diff":    {{"Compare the runs that were saved with --out before and --out after.", "diff before after"}},
	"load":    {{"Load a running server for 5 seconds.", "load -d 5s http://127.0.0.1:8080/index.html"}},
}

// printHelp prints a command's purpose and examples, and then its usage and flags.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	command := cmp.Or(ctx.Selected(), ctx.Model.Node)
	if shown := examples[cmp.Or(ctx.Selected(), ctx.Model.DefaultCmd).Name]; len(shown) > 0 {
		fmt.Fprintf(ctx.Stdout, "%s\n\nExamples:\n", command.Help)
		for _, e := range shown {
			fmt.Fprintf(ctx.Stdout, "  # %s\n  %s %s\n", e.purpose, ctx.Model.Name, e.args)
		}
		fmt.Fprintln(ctx.Stdout)
		command.Help = "" // kong would print it again. The program exits afterwards.
	}
	return kong.DefaultHelpPrinter(options, ctx)
}
