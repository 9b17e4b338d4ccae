package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

const variablesHelp = `
Each flag is also a variable: --idle-timeout is RINGSERVE_IDLE_TIMEOUT, and ROOT
is RINGSERVE_ROOT. A flag beats its variable, which beats the --config file. In
a variable, separate repeated values with commas.
Sizes read as 64KiB or 10MB, rates as 20MiB/s, and times as 500ms, 1m or 7d.
`

// printHelp shows the default command's flags when no command is named, where
// kong would only list the commands.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	defaultCommand := ctx.Model.DefaultCmd
	if ctx.Selected() == nil {
		var err error
		ctx, err = kong.Trace(ctx.Kong, []string{defaultCommand.Name})
		if err != nil {
			return err
		}
	}
	commands := []*kong.Node{ctx.Selected()}
	if ctx.Selected() == defaultCommand {
		commands = ctx.Model.Children
	}
	fmt.Fprintln(ctx.Stdout, "Usage:")
	for _, command := range commands {
		fmt.Fprintln(ctx.Stdout, " ", ctx.Model.Name, synopsis(command, command == defaultCommand))
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	_, err := fmt.Fprint(ctx.Stdout, variablesHelp)
	return err
}

func synopsis(command *kong.Node, optional bool) string {
	text := command.Path()
	if optional {
		text = "[" + text + "]"
	}
	if len(command.Children) > 0 {
		text += " COMMAND"
	}
	text += " [flags]"
	for _, argument := range command.Positional {
		text += " " + strings.NewReplacer("<", "", ">", "").Replace(strings.ToUpper(argument.Summary()))
	}
	return text
}

// describe adds a flag's bounds and default to its help, from the tags that enforce them.
func describe(value *kong.Value) string {
	var facts []string
	if value.Tag.Has("min") {
		facts = append(facts, value.Tag.Get("min")+" to "+value.Tag.Get("max"))
	}
	if value.HasDefault {
		facts = append(facts, "default: "+value.Default)
	} else if value.Tag.Has("unset") {
		facts = append(facts, "default: "+value.Tag.Get("unset"))
	}
	if len(facts) == 0 {
		return value.Help
	}
	return strings.TrimSuffix(value.Help, ".") + " (" + strings.Join(facts, "; ") + ")."
}
