// Package cli turns arguments, RINGSERVE_ variables and a TOML file into checked
// values. It also holds the groups of flags that several commands embed.
//
// Beside kong's own tags, a number, size or time has "min" and "max", which
// are both enforced and shown in the help. "unset" describes a default that is
// worked out at start. A "live" flag can change without a new serving process. A --config
// flag that is "shared" names the server's file, and supplies only the required flags.
// A bool that is "omitempty" is printed only if it is true, and a list that is "keepempty" also if it was given as [].
// A "guard" flag restricts something, and gets a warning if it is given empty. If the tag is "each", every
// value of its list restricts something, so replacing the list gets one too.
// A "tool" command does not report Invocation.Warnings, so Run warns of misspelt variables for it.
package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// An Invocation is a command, with its settings from all three sources.
type Invocation struct {
	Sites []*Site
	Rules []*Rule

	// Groups holds the members of each group, by its name.
	Groups map[string][]string

	// Activated is the roles of the sockets that systemd has passed.
	Activated []wire.Role

	// Renewal is set at a restart for a replaced root. The previous serving process is still running,
	// and goes on serving if this one fails.
	Renewal bool

	// Warnings are probable mistakes in the variables or the file, a line each.
	Warnings []string

	ctx      *kong.Context
	text     []byte // The file's contents, once it is read.
	file     *table // Nil without --config.
	fileErr  error
	fileRead bool            // The first call of resolve reads the file, once --config is known.
	fromFile map[string]bool // The keys whose values came from the file.
}

// decoding is the same for the command line and for a table of the file.
var decoding = []kong.Option{
	kong.KindMapper(reflect.String, kong.MapperFunc(decodeText)),
	kong.KindMapper(reflect.Int, counts),
	kong.TypeMapper(reflect.TypeFor[Size](), sizes),
	kong.TypeMapper(reflect.TypeFor[Rate](), rates),
	kong.TypeMapper(reflect.TypeFor[time.Duration](), times),
}

// Parse fills in commands, a kong grammar. If config is not nil, it is used instead of the contents of
// the --config file. For --help and --version it prints and exits.
func Parse(commands any, args []string, config []byte) (*Invocation, error) {
	in := &Invocation{text: config, fromFile: map[string]bool{}}
	var err error
	in.ctx, err = Grammar(commands, kong.Resolvers(kong.ResolverFunc(in.resolve))).Parse(args)
	switch {
	case in.fileErr != nil:
		return nil, in.fileErr
	case err != nil:
		return nil, fmt.Errorf("%w (see ringserve --help)", err)
	}
	in.takeRoot()
	in.warnOfLostGuards()
	in.Warnings = append(in.Warnings, in.unknownVariableWarnings()...)
	in.warnOfServerVariables()
	return in, nil
}

func (in *Invocation) warnf(format string, args ...any) {
	in.Warnings = append(in.Warnings, fmt.Sprintf(format, args...))
}

// Grammar returns the parser for commands.
func Grammar(commands any, options ...kong.Option) *kong.Kong {
	var global struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	return kong.Must(commands, append(append(options, decoding...),
		kong.Name("ringserve"),
		kong.Embed(&global),
		kong.Vars{"version": "ringserve " + Version()},
		kong.ConfigureHelp(kong.HelpOptions{NoAppSummary: true, WrapUpperBound: 110}),
		groupTitles,
		kong.Help(func(options kong.HelpOptions, ctx *kong.Context) error { return printHelp(commands, options, ctx) }),
		kong.ValueFormatter(Describe),
	)...)
}

// resolve supplies a flag that the command line left out: from its variable, or else the file.
func (in *Invocation) resolve(ctx *kong.Context, parent *kong.Path, flag *kong.Flag) (any, error) {
	if !in.fileRead {
		in.fileRead = true
		in.fileErr = in.readFile(ctx)
	}
	value, err := resolveVariable(ctx, parent, flag)
	if value == nil && err == nil && in.file != nil {
		value = in.file.decoded[flag.Name]
		in.fromFile[flag.Name] = value != nil
	}
	return value, err
}

// serverFlags returns the flags of the default command, which is the file server.
func serverFlags(ctx *kong.Context) []*kong.Flag {
	if ctx.Model.DefaultCmd == nil {
		return nil
	}
	return ctx.Model.DefaultCmd.Flags
}

// findFlag returns nil if no flag has that name.
func findFlag(flags []*kong.Flag, name string) *kong.Flag {
	for _, flag := range flags {
		if flag.Name == name {
			return flag
		}
	}
	return nil
}

// Command returns a pointer to the chosen command.
func (in *Invocation) Command() any { return in.ctx.Selected().Target.Addr().Interface() }

// Run runs the chosen command, whose Run method may take the Invocation.
func (in *Invocation) Run() error {
	// The other warnings do not suit a tool, which often runs with a server's variables.
	if slices.ContainsFunc(in.ctx.Path, func(step *kong.Path) bool { return step.Command != nil && step.Command.Tag.Has("tool") }) {
		for _, warning := range in.unknownVariableWarnings() {
			fmt.Fprintln(in.ctx.Stderr, "Warning:", warning)
		}
	}
	return in.ctx.Run(in)
}

// OneLine keeps a message on one line, whatever a file name in it holds.
func OneLine(err error) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(err.Error())
}
