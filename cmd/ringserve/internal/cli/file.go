package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const maxConfig = 4 << 20

// A document is the configuration file, as far as its errors need it.
type document struct {
	path    string
	text    []byte
	offsets map[string]int // Of each key, by a path such as "site.0.root".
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
	if _, err = text.ReadFrom(io.LimitReader(file, int64(limit)+1)); text.Len() > int(limit) {
		return nil, fmt.Errorf("it is over %v", limit)
	}
	return text.Bytes(), err
}

// readFile checks every key, also those that a flag or a variable overrules.
func (in *Invocation) readFile(ctx *kong.Context) (err error) {
	flags := ctx.Flags()
	i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Name == "config" })
	if i < 0 {
		return nil
	}
	doc := &document{path: cmp.Or(ctx.FlagValue(flags[i]).(string), os.Getenv("RINGSERVE_CONFIG"))}
	if doc.path == "" {
		return nil
	}
	if in.text == nil {
		if in.text, err = ReadAll(doc.path, maxConfig); err != nil {
			return fmt.Errorf("--config: cannot read %s: %w; name a TOML file that this user can read", doc.path, Cause(err))
		}
	}
	doc.text = bytes.TrimPrefix(in.text, []byte("\uFEFF"))
	var values map[string]any
	if err := toml.Unmarshal(doc.text, &values); err != nil {
		return doc.explain(err)
	}
	doc.index()
	file, err := doc.table("", values)
	if err != nil {
		return err
	}
	if err = in.readTables(file); err == nil {
		in.file = file
		err = file.decode(slices.DeleteFunc(flags, func(flag *kong.Flag) bool { return !isKey(flag) }))
	}
	return err
}

func isKey(flag *kong.Flag) bool {
	return flag.Name != "config" && flag.Name != "help" && flag.Name != "version"
}

// ConfigText returns the file as it was read, or nil if there is none.
func (in *Invocation) ConfigText() []byte { return in.text }

// ConfigPath is for an invocation that has a file.
func (in *Invocation) ConfigPath() string { return in.file.path }

// NamesRoot is false if what is served is left to the default.
func (in *Invocation) NamesRoot() bool {
	return len(in.Sites) > 0 || in.ctx.Selected().Positional[0].Target.String() != ""
}

// takeRoot gives the one argument its key, which like any other the command line beats.
func (in *Invocation) takeRoot() {
	if in.file == nil || in.file.root == "" {
		return
	}
	if root := in.ctx.Selected().Positional[0].Target; root.String() == "" {
		root.SetString(in.file.root)
		in.fromFile["root"] = true
	}
}

var flagAtStart = regexp.MustCompile(`^--([a-z-]+)(: )?`)

// Locate puts the file and line before an error that begins with a flag, if the file set that.
func (in *Invocation) Locate(err error) error {
	if match := flagAtStart.FindStringSubmatch(err.Error()); match != nil && in.fromFile[match[1]] {
		if match[2] != "" {
			err = errors.New(strings.TrimPrefix(err.Error(), match[0]))
		}
		return in.Blame(match[1], err)
	}
	return err
}

// Blame does so for an error about a given key.
func (in *Invocation) Blame(key string, err error) error {
	if !in.fromFile[key] {
		return err
	}
	return in.file.Blame(key, err)
}

var keyOfLine = regexp.MustCompile(`^\s*([\w-]+)\s*[=:]`)

func (d *document) explain(err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	line, _ := syntax.Position()
	where := fmt.Sprintf("%s:%d", d.path, line)
	if lines := bytes.Split(d.text, []byte("\n")); line <= len(lines) {
		if key := keyOfLine.FindSubmatch(lines[line-1]); key != nil {
			where += ": " + string(key[1])
		}
	}
	return fmt.Errorf(`%s: %s; in TOML, saved as UTF-8, each key comes once, as in rate = "20MiB/s"`, where, strings.TrimPrefix(err.Error(), "toml: "))
}

// index finds where the keys are, which decoding does not tell.
func (d *document) index() {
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

// line returns that of a key, or else of the nearest table around it.
func (d *document) line(path string) int {
	for {
		if offset, ok := d.offsets[path]; ok || path == "" {
			return 1 + bytes.Count(d.text[:offset], []byte("\n"))
		}
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
}

// normalKey lets a key be spelt like its variable.
func normalKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }
