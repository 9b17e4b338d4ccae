package cli

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"
)

// resolveVariable supplies a flag that the command line left out. Unlike kong's
// own variables, an empty one counts as unset and a list may hold commas.
func resolveVariable(_ *kong.Context, parent *kong.Path, flag *kong.Flag) (any, error) {
	name := "RINGSERVE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	text := os.Getenv(name)
	// The application's own flags are --help and --version, and RINGSERVE_VERSION
	// is what an install script would call something else.
	if text == "" || parent.App != nil {
		return nil, nil
	}
	var value any = text
	if flag.Target.Kind() == reflect.Slice {
		value = joined(text)
	}
	// A trial run, so that an error can name the variable.
	trial := &kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(value, kong.FlagValueToken)}
	if err := flag.Mapper.Decode(trial, reflect.New(flag.Target.Type()).Elem()); err != nil {
		return nil, fmt.Errorf("in %s, %w", name, err)
	}
	return value, nil
}

// joined is the text of a variable that may hold several values.
type joined string

// split cuts at each comma that a valid value follows. Any other is part of a path.
func (j joined) split(valid func(string) bool) []string {
	var values []string
	for piece := range strings.SplitSeq(string(j), ",") {
		if trimmed := strings.TrimLeft(piece, " "); len(values) == 0 || valid(trimmed) {
			values = append(values, trimmed)
		} else {
			values[len(values)-1] += "," + piece
		}
	}
	return values
}

// appendValues decodes one use of a repeatable flag, or all of its variable.
func appendValues[S ~[]T, T any](ctx *kong.DecodeContext, list *S, parse func(string) (T, error)) error {
	var texts []string
	if variable, ok := ctx.Scan.Peek().Value.(joined); ok {
		ctx.Scan.Pop()
		texts = variable.split(func(text string) bool {
			_, err := parse(text)
			return err == nil
		})
	} else {
		text, err := popText(ctx)
		if err != nil {
			return err
		}
		texts = []string{text}
	}
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return err
		}
		*list = append(*list, value)
	}
	return nil
}
