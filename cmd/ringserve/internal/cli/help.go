package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/alecthomas/kong"
)

// groupTitles names the task that each "group" tag stands for.
var groupTitles = kong.Groups{
	"files":       "Choosing what is served:",
	"listening":   "Choosing where to listen:",
	"https":       "Encrypting with TLS:",
	"accounts":    "Requiring a password or a signed link:",
	"uploads":     "Taking uploads:",
	"pages":       "Changing listings and error pages:",
	"sharing":     "Limiting what clients take:",
	"access":      "Allowing and refusing clients:",
	"programs":    "Running programs and applications:",
	"proxies":     "Running behind a proxy or a balancer:",
	"service":     "Running as a service:",
	"logs":        "Logging:",
	"limits":      "Limiting connections, time and memory:",
	"engine":      "Choosing the I/O engine:",
	"experiments": "Experimenting with I/O:",
}

// A Guide is what the help and the man page say of a command, beside its flags.
type Guide struct {
	Examples []Example
	Notes    string // They follow the flags, and are printed with the line breaks that they have.
}

// An Example is a command line, and the sentence that says what it does.
type Example struct{ Purpose, Line string }

// Guided is a grammar that has guides to its commands.
type Guided interface {
	// Guide takes a command's path, such as "ctl ban".
	Guide(path string) Guide
}

// printHelp prints a command's examples and usage, and then its flags. If no command is named it takes
// the default one, where kong would only list the commands.
func printHelp(grammar any, options kong.HelpOptions, ctx *kong.Context) (err error) {
	if ctx.Selected() == nil {
		ctx, err = kong.Trace(ctx.Kong, []string{ctx.Model.DefaultCmd.Name})
		if err != nil {
			return err
		}
	}
	command := ctx.Selected()
	var guide Guide
	if guided, ok := grammar.(Guided); ok {
		guide = guided.Guide(command.Path())
	}
	fmt.Fprintf(ctx.Stdout, "%s\n\nExamples:\n", command.Help)
	for _, example := range guide.Examples {
		fmt.Fprintf(ctx.Stdout, "  # %s\n  %s\n", example.Purpose, example.Line)
	}
	if err := printUsage(ctx, command); err != nil {
		return err
	}

	// kong prints what is left in the model. The program exits afterwards.
	command.Help, command.Detail, command.Children = "", "", nil
	hideServerFlags(ctx, command)
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil || guide.Notes == "" {
		return err
	}
	_, err = fmt.Fprintf(ctx.Stdout, "\n%s\n", guide.Notes)
	return err
}

// printUsage prints how a command is written, and the commands that can follow.
func printUsage(ctx *kong.Context, command *kong.Node) error {
	w := tabwriter.NewWriter(ctx.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nUsage:")
	parent := command
	switch {
	case command == ctx.Model.DefaultCmd:
		parent = ctx.Model.Node
		fmt.Fprintf(w, "  %s [%s] [flags]%s\n", parent.Name, command.Name, arguments(command))
	case len(command.Children) == 0:
		fmt.Fprintf(w, "  %s [flags]%s\n", command.FullPath(), arguments(command))
	}
	if len(parent.Children) > 0 {
		fmt.Fprintf(w, "  %s COMMAND [flags] ...\n\nCommands, each with its own --help:\n", parent.FullPath())
	}
	for _, child := range parent.Children {
		fmt.Fprintf(w, "  %s\t%s\n", child.Name, child.Help)
	}
	return w.Flush()
}

func arguments(command *kong.Node) (text string) {
	for _, argument := range command.Positional {
		text += " " + strings.NewReplacer("<", "", ">", "").Replace(strings.ToUpper(argument.Summary()))
	}
	return text
}

// hideServerFlags keeps the help of a command that takes all the server's flags from repeating their groups.
func hideServerFlags(ctx *kong.Context, command *kong.Node) {
	isMissing := func(flag *kong.Flag) bool { return findFlag(command.Flags, flag.Name) == nil }
	if command == ctx.Model.DefaultCmd || slices.ContainsFunc(serverFlags(ctx), isMissing) {
		return
	}
	command.Flags = slices.DeleteFunc(slices.Clone(command.Flags), func(flag *kong.Flag) bool { return flag.Group != nil })
}

// Describe adds a flag's bounds and default to its help, from the tags that enforce them.
func Describe(value *kong.Value) string {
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
