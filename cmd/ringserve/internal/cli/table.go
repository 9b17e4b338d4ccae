package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// A table is the top of the configuration file, a [[site]] or a [[rule]].
type table struct {
	*document
	prefix  string // Such as "site.0.".
	values  map[string]any
	decoded map[string]any // The checked values, in the form that kong takes.
	flags   []*kong.Flag
	root    string // The root key of the top table, which has no flag.
}

// arrayValue holds the elements of a TOML array, for a repeatable flag.
type arrayValue []string

func (d *document) table(prefix string, values map[string]any) (*table, error) {
	t := &table{document: d, prefix: prefix, values: map[string]any{}, decoded: map[string]any{}}
	for key, value := range values {
		key = normalKey(key)
		if t.values[key] != nil {
			return nil, t.Blame(key, errors.New("it is there twice, in different spellings; keep one"))
		}
		t.values[key] = value
	}
	return t, nil
}

// Blame puts the file, the line and the key before an error.
func (t *table) Blame(key string, err error) error {
	return fmt.Errorf("%s:%d: %s: %w", t.path, t.line(t.prefix+key), key, err)
}

// take removes an array of tables from t, and returns them.
func (t *table) take(key string) (tables []*table, err error) {
	list, isList := t.values[key].([]any)
	if !isList && t.values[key] != nil {
		return nil, t.Blame(key, fmt.Errorf("begin each with [[%s]], in double brackets", key))
	}
	delete(t.values, key)
	for i, element := range list {
		values, ok := element.(map[string]any)
		if !ok {
			return nil, t.Blame(key, fmt.Errorf("begin each with [[%s]]", key))
		}
		inner, err := t.table(fmt.Sprintf("%s%s.%d.", t.prefix, key, i), values)
		if err != nil {
			return nil, err
		}
		tables = append(tables, inner)
	}
	return tables, nil
}

// decode checks each key against its flag. It reports the first that is wrong.
func (t *table) decode(flags []*kong.Flag) error {
	t.flags = flags
	inOrder := func(a, b string) int { return t.offsets[t.prefix+a] - t.offsets[t.prefix+b] }
	for _, key := range slices.SortedFunc(maps.Keys(t.values), inOrder) {
		var err error
		if flag := findFlag(flags, key); flag != nil {
			t.decoded[key], err = t.token(flag, t.values[key])
		} else if root, ok := t.values[key].(string); key == "root" && t.prefix == "" && ok && root != "" {
			t.root = t.resolvePath(root)
		} else {
			err = t.unknown(key)
		}
		if err != nil {
			return t.Blame(key, err)
		}
	}
	return nil
}

func (t *table) unknown(key string) error {
	var names []string
	for _, flag := range t.flags {
		names = append(names, flag.Name)
	}
	switch {
	case t.prefix != "":
		return fmt.Errorf("this table takes only %s; settings for the whole server go above the first table", strings.Join(names, ", "))
	case key == "root":
		return errors.New(`name one folder, as in root = "/srv/files"`)
	}
	if meant := Nearest(key, slices.Values(append(names, "root", "groups", "site", "rule"))); meant != "" {
		return fmt.Errorf("there is no such key; did you mean %s?", meant)
	}
	return errors.New("there is no such key; the keys are root, [groups], [[site]], [[rule]] and the flags of ringserve --help, without their dashes")
}

// token converts a value to what the flag's decoder takes, and checks that it decodes.
func (t *table) token(flag *kong.Flag, value any) (token any, err error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	var texts arrayValue
	for _, element := range list {
		switch element.(type) {
		case string, int64, float64, bool:
			texts = append(texts, t.resolveValue(flag, fmt.Sprint(element)))
		default:
			return nil, errors.New(`write the value as on the command line, in quotes, or several as ["one", "two"]`)
		}
	}
	switch {
	case len(texts) == 0:
		return nil, nil
	case flag.Target.Kind() == reflect.Slice:
		token = texts
	case len(texts) > 1 && !flag.Tag.Has("commas"):
		return nil, errors.New("give one value, not a list")
	default:
		token = strings.Join(texts, ",")
	}
	_, err = decodeValue(flag, token)
	return token, err
}

// resolveValue makes any path in a value relative to the file's folder, so that the working folder
// does not matter.
func (t *table) resolveValue(flag *kong.Flag, text string) string {
	if path, ok := strings.CutPrefix(text, "@"); ok && flag.Target.Type() == reflect.TypeFor[Networks]() {
		return "@" + t.resolvePath(path)
	}
	switch flag.PlaceHolder {
	case "FILE", "PATH", "DIR":
		return t.resolvePath(text)
	case "PREFIX=DIR":
		if prefix, dir, ok := strings.Cut(text, "="); ok {
			return prefix + "=" + t.resolvePath(dir)
		}
	case "DSN":
		if !strings.Contains(text, "://") {
			return t.resolvePath(text)
		}
	case "ADDR":
		if path, ok := strings.CutPrefix(text, "unix:"); ok && !strings.HasPrefix(path, "@") {
			return "unix:" + t.resolvePath(path)
		}
	}
	return text
}

func (t *table) resolvePath(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	if path == "" || path == "-" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(t.path), path)
}

// fill decodes a table into a struct of flags.
func (t *table) fill(target any) error {
	parser := kong.Must(target, append(decoding, kong.NoDefaultHelp(), kong.Resolvers(kong.ResolverFunc(
		func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) { return t.decoded[flag.Name], nil })))...)
	if err := t.decode(parser.Model.Flags); err != nil {
		return err
	}
	for _, flag := range t.flags {
		if flag.Tag.Has("needed") && t.decoded[flag.Name] == nil {
			return t.Blame(flag.Name, fmt.Errorf("this table needs one, as in %s = %s", flag.Name, flag.Tag.Get("needed")))
		}
	}
	_, err := parser.Parse(nil)
	t.flags = slices.DeleteFunc(slices.Clone(t.flags), t.leavesOut) // A flag takes 2 KiB, and there may be thousands of tables.
	return err
}

// leavesOut reports whether a flag is neither given nor printed among the settings in force.
func (t *table) leavesOut(flag *kong.Flag) bool {
	var printed strings.Builder
	printValue(&printed, flag.Value)
	return t.values[flag.Name] == nil && printed.Len() == 0
}
