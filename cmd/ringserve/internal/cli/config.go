package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
)

const maxConfig = 4 << 20

// readFile reads the --config file, if the command has that flag.
func (in *Invocation) readFile(ctx *kong.Context) error {
	flags := ctx.Flags()
	config := findFlag(flags, "config")
	if config == nil {
		return nil
	}
	path := cmp.Or(ctx.FlagValue(config).(string), os.Getenv("RINGSERVE_CONFIG"))
	switch {
	case path == "":
		return nil
	case config.Tag.Has("shared"):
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

// Blame prefixes an error about a key with the file and line, if the file set that key.
func (in *Invocation) Blame(key string, err error) error {
	if !in.fromFile[key] {
		return err
	}
	return in.file.Blame(key, err)
}
