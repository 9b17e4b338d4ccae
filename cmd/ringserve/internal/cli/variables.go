package cli

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const variablePrefix = "RINGSERVE_"

// Kubernetes, and Docker's links, set variables for each service in the namespace. One that
// is called ringserve gives RINGSERVE_PORT=tcp://10.0.0.1:80, RINGSERVE_SERVICE_HOST and so on.
var (
	serviceAddress  = regexp.MustCompile(`^(tcp|udp|sctp)://`)
	serviceVariable = regexp.MustCompile(`_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP|SCTP)|_ENV_|_NAME$`)
)

func variableName(flag string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// unknownVariableWarnings returns a warning for each RINGSERVE_ variable that no command reads. None holds
// the value, which may be a secret.
func (in *Invocation) unknownVariableWarnings() (warnings []string) {
	known := map[string]bool{"root": true}
	for _, command := range append(in.ctx.Model.Leaves(false), in.ctx.Model.Node) {
		for _, flag := range slices.Concat(command.AllFlags(false)...) {
			known[flag.Name] = true
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		rest, ours := strings.CutPrefix(strings.ToUpper(name), variablePrefix)
		key := normalKey(rest)
		if !ours || value == "" || known[key] && variableName(key) == name || serviceVariable.MatchString(name) || serviceAddress.MatchString(value) {
			continue
		}
		hint := ""
		if meant := Nearest(key, maps.Keys(known)); meant != "" {
			hint = "; did you mean " + variableName(meant) + "?"
		}
		warnings = append(warnings, fmt.Sprintf("the variable %q is ignored, because there is no such flag%s", name, hint))
	}
	return warnings
}

// warnOfServerVariables warns of the file server's variables that the chosen command does not read.
func (in *Invocation) warnOfServerVariables() {
	own := in.ctx.Flags()
	for _, flag := range serverFlags(in.ctx) {
		name := variableName(flag.Name)
		if os.Getenv(name) != "" && findFlag(own, flag.Name) == nil {
			in.warnf("%s is ignored, because %s has no such flag", name, in.ctx.Selected().FullPath())
		}
	}
}

// resolveVariable returns nil if a flag's variable is not set. Unlike kong's
// own variables, an empty one counts as unset and a list may hold commas.
func resolveVariable(ctx *kong.Context, parent *kong.Path, flag *kong.Flag) (any, error) {
	name := variableName(flag.Name)
	text := os.Getenv(name)
	// --help and --version have no variables, because an install script may use RINGSERVE_VERSION for
	// something else.
	if text == "" || parent.App != nil || flag.Name == "port" && serviceAddress.MatchString(text) {
		return nil, nil
	}
	token, err := variableToken(flag, text)
	if err == nil {
		return token, nil
	}
	// The variable may be meant for the server's flag of the same name: --upload takes prefixes there,
	// and is a switch of "sign".
	if other := findFlag(serverFlags(ctx), flag.Name); other != nil {
		if _, err := variableToken(other, text); err == nil {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("in %s, %w", name, err)
}

// variableToken converts a variable's text to what the flag's decoder takes, and checks that it decodes.
func variableToken(flag *kong.Flag, text string) (token any, err error) {
	token = text
	if flag.Target.Kind() == reflect.Slice {
		token = commaList(text)
	}
	_, err = decodeValue(flag, token)
	return token, err
}

// decodeValue decodes a value without setting the flag, so that an error can name where the value came from.
func decodeValue(flag *kong.Flag, token any) (reflect.Value, error) {
	value := reflect.New(flag.Target.Type()).Elem()
	trial := &kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(token, kong.FlagValueToken)}
	return value, flag.Mapper.Decode(trial, value)
}

// commaList is the text of a variable that may hold several values.
type commaList string

// split splits at each comma that is followed by a valid value. Any other comma is part of a path.
func (l commaList) split(valid func(string) bool) []string {
	var values []string
	for piece := range strings.SplitSeq(string(l), ",") {
		if trimmed := strings.TrimLeft(piece, " "); len(values) == 0 || valid(trimmed) {
			values = append(values, trimmed)
		} else {
			values[len(values)-1] += "," + piece
		}
	}
	return values
}

// popTexts returns one use of a repeatable flag, or all of its variable or its key.
func popTexts(ctx *kong.DecodeContext, valid func(string) bool) ([]string, error) {
	switch value := ctx.Scan.Peek().Value.(type) {
	case commaList:
		ctx.Scan.Pop()
		return value.split(valid), nil
	case arrayValue:
		ctx.Scan.Pop()
		if slices.Contains(value, "") {
			return nil, errEmpty
		}
		return value, nil
	}
	text, err := popText(ctx)
	return []string{text}, err
}

func appendValues[S ~[]T, T any](ctx *kong.DecodeContext, list *S, parse func(string) (T, error)) error {
	texts, err := popTexts(ctx, func(text string) bool {
		_, err := parse(text)
		return err == nil
	})
	if err != nil {
		return err
	}
	return appendParsed(list, texts, parse)
}

// appendWords is for values that hold no comma or space, so that those always separate.
func appendWords[S ~[]T, T any](ctx *kong.DecodeContext, list *S, parse func(string) (T, error)) error {
	texts, err := popTexts(ctx, func(string) bool { return false })
	if err != nil {
		return err
	}
	words := strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " "))
	if len(words) == 0 {
		return errEmpty
	}
	return appendParsed(list, words, parse)
}

func appendParsed[S ~[]T, T any](list *S, texts []string, parse func(string) (T, error)) error {
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return err
		}
		*list = append(*list, value)
	}
	return nil
}
