// Package cli turns arguments and RINGSERVE_ variables into checked values. It
// also holds the groups of flags that several commands embed.
//
// Beside kong's own tags, a number, size or time has "min" and "max", which
// are both enforced and shown in the help. "unset" describes a default that is
// worked out at start.
package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

// Parse fills in commands, a kong grammar, and returns a function that runs the
// chosen one. For --help and --version it prints and exits.
func Parse(commands any, args []string) (run func() error, err error) {
	var global struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	parser := kong.Must(commands,
		kong.Name("ringserve"),
		kong.Embed(&global),
		kong.Vars{"version": "ringserve " + Version()},
		kong.Resolvers(kong.ResolverFunc(resolveVariable)),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeText)),
		kong.KindMapper(reflect.Int, counts),
		kong.TypeMapper(reflect.TypeFor[Size](), sizes),
		kong.TypeMapper(reflect.TypeFor[Rate](), rates),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), times),
		kong.ConfigureHelp(kong.HelpOptions{NoAppSummary: true, WrapUpperBound: 110}),
		kong.Help(printHelp),
		kong.ValueFormatter(describe),
	)
	ctx, err := parser.Parse(args)
	if err != nil {
		return nil, fmt.Errorf("%w (see ringserve --help)", err)
	}
	return func() error { return ctx.Run() }, nil
}

// OneLine keeps a message on one line, whatever a file name in it holds.
func OneLine(err error) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(err.Error())
}

// Cause strips the operation and path from an error, for messages that name
// the path themselves.
func Cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
