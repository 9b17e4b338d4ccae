package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const maxConfig = 4 << 20

// A document is the text of the configuration file, indexed so that an error can name a line.
type document struct {
	path     string
	text     []byte
	offsets  map[string]int // The offset of each key, by a path such as "site.0.root".
	lineEnds []int          // The offset of each line feed.
}

// ReadAll reads a file that must not be longer than limit.
func ReadAll(path string, limit Size) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := bytes.NewBuffer([]byte{})
	if info, err := file.Stat(); err == nil && info.Size() <= int64(limit) {
		text.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = text.ReadFrom(io.LimitReader(file, int64(limit)+1))
	if text.Len() > int(limit) {
		return nil, fmt.Errorf("it is over %v", limit)
	}
	return text.Bytes(), err
}

// readFile reads the --config file, if the command has that flag.
func (in *Invocation) readFile(ctx *kong.Context) error {
	flags := ctx.Flags()
	i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Name == "config" })
	if i < 0 {
		return nil
	}
	path := cmp.Or(ctx.FlagValue(flags[i]).(string), os.Getenv("RINGSERVE_CONFIG"))
	switch {
	case path == "":
		return nil
	case flags[i].Tag.Has("shared"):
		return in.readRequiredKeys(ctx, path)
	}
	// Every key is checked, also those that a flag or a variable overrules.
	err := in.load(path)
	if err == nil {
		err = in.readTables(in.file)
	}
	if err == nil {
		err = in.file.decode(slices.DeleteFunc(flags, func(flag *kong.Flag) bool { return !isKey(flag) }))
	}
	return err
}

// readRequiredKeys is for a command that shares the server's file. It takes only the required
// flags that are still missing, and if there are none it does not open the file.
func (in *Invocation) readRequiredKeys(ctx *kong.Context, path string) error {
	missing := slices.DeleteFunc(ctx.Flags(), func(flag *kong.Flag) bool {
		return !flag.Required || !reflect.ValueOf(ctx.FlagValue(flag)).IsZero() || os.Getenv(variableName(flag.Name)) != ""
	})
	if len(missing) == 0 {
		return nil
	}
	if err := in.load(path); err != nil {
		return err
	}
	wanted := map[string]any{}
	for _, flag := range missing {
		value, found := in.file.values[flag.Name]
		if !found {
			return fmt.Errorf("%s sets no %s; add that key above the first table, or give --%[2]s", path, flag.Name)
		}
		wanted[flag.Name] = value
	}
	in.file.values = wanted
	return in.file.decode(missing)
}

// load parses the file into in.file, without checking its keys.
func (in *Invocation) load(path string) (err error) {
	if in.text == nil {
		in.text, err = ReadAll(path, maxConfig)
		if err != nil {
			return fmt.Errorf("--config: cannot read %s: %w; name a TOML file that this user can read", path, Cause(err))
		}
	}
	doc := &document{path: path, text: bytes.TrimPrefix(in.text, []byte("\uFEFF"))}
	var values map[string]any
	if err := toml.Unmarshal(doc.text, &values); err != nil {
		return doc.explain(err)
	}
	doc.index()
	in.file, err = doc.table("", values)
	return err
}

func isKey(flag *kong.Flag) bool {
	return flag.Name != "config" && flag.Name != "help" && flag.Name != "version"
}

// ConfigText returns the file as it was read, or nil if there is none.
func (in *Invocation) ConfigText() []byte { return in.text }

// ConfigPath returns the path of the configuration file. The invocation must have one.
func (in *Invocation) ConfigPath() string { return in.file.path }

// NamesRoot reports whether a root or a site is configured, as opposed to the default.
func (in *Invocation) NamesRoot() bool {
	return len(in.Sites) > 0 || in.rootArgument().Target.String() != ""
}

// rootArgument returns the command's ROOT, or nil if it takes none.
func (in *Invocation) rootArgument() *kong.Positional {
	if command := in.ctx.Selected(); command != nil {
		for _, argument := range command.Positional {
			if argument.Name == "root" {
				return argument
			}
		}
	}
	return nil
}

// takeRoot fills in ROOT if the command line left it out: from its variable, or else the file.
func (in *Invocation) takeRoot() {
	argument := in.rootArgument()
	if argument == nil {
		return
	}
	root, variable, key := argument.Target, os.Getenv(variableName("root")), ""
	if in.file != nil {
		key = in.file.root
	}
	switch {
	case root.String() != "":
	case variable != "":
		root.SetString(variable)
		if key != "" && key != variable { // The variable may be meant for something else, such as an install script.
			in.warnf("RINGSERVE_ROOT overrules the root in %s, so %q is served and not %q", in.file.path, variable, key)
		}
	case key != "":
		root.SetString(key)
		in.fromFile["root"] = true
	case in.file != nil && len(in.file.offsets) == 0:
		in.warnf("%q holds no settings, so the current folder is served", in.file.path)
	}
}

var flagAtStart = regexp.MustCompile(`^--([a-z-]+)(: )?`)

// Locate prefixes an error with the file and line, if it begins with a flag that the file set.
func (in *Invocation) Locate(err error) error {
	if match := flagAtStart.FindStringSubmatch(err.Error()); match != nil && in.fromFile[match[1]] {
		if match[2] != "" {
			err = errors.New(strings.TrimPrefix(err.Error(), match[0]))
		}
		return in.Blame(match[1], err)
	}
	return err
}

// KeyError prefixes an error about a key with the file and line, if the file set that key.
func (in *Invocation) Blame(key string, err error) error {
	if !in.fromFile[key] {
		return err
	}
	return in.file.Blame(key, err)
}

// index records the offset of each key, which the TOML decoder does not report.
func (d *document) index() {
	for offset, c := range d.text {
		if c == '\n' {
			d.lineEnds = append(d.lineEnds, offset)
		}
	}
	d.offsets = map[string]int{}
	tables := map[string]int{} // How many of each array of tables have begun.
	var parser unstable.Parser
	parser.Reset(d.text)
	for current := ""; parser.NextExpression(); {
		expression := parser.Expression()
		path := ""
		if expression.Kind == unstable.KeyValue {
			path = current
		}
		for keys := expression.Key(); keys.Next(); {
			path += normalKey(string(keys.Node().Data))
			if _, seen := d.offsets[path]; !seen {
				d.offsets[path] = int(keys.Node().Raw.Offset)
			}
			if expression.Kind == unstable.ArrayTable && keys.IsLast() {
				d.offsets[path+"."+strconv.Itoa(tables[path])] = int(keys.Node().Raw.Offset)
				tables[path]++
			}
			if n := tables[path]; n > 0 {
				path += "." + strconv.Itoa(n-1)
			}
			path += "."
		}
		if expression.Kind != unstable.KeyValue {
			current = path
		}
	}
}

// line returns the line number of a key, or else of the nearest table around it.
func (d *document) line(path string) int {
	for {
		if offset, ok := d.offsets[path]; ok || path == "" {
			before, _ := slices.BinarySearch(d.lineEnds, offset)
			return before + 1
		}
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
}

// normalKey lets a key be spelt like its variable.
func normalKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }
