package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/commands"
)

// A command is a node of the grammar, as the templates need it.
type command struct {
	Name, Path string // Such as "ban" and "ringserve ctl ban".
	Help       string
	cli.Guide
	Children  []*command
	Arguments []value
	Flags     []value // All that it accepts, inherited ones too.

	// The man page describes a flag once, and after that only names it.
	Introduced []value
	Repeated   []string
}

// A value is a flag or an argument.
type value struct {
	Name, Short, Group string
	Placeholder        string // Empty for a switch.
	Summary, Help      string
	Choices            []string
	Optional           bool
	Repeatable         bool
}

// readGrammar returns every command, parents first. The first is the program itself.
func readGrammar() []*command {
	var r grammarReader
	app := cli.Grammar(new(commands.All)).Model
	root := r.read(app.Node, app.Name, nil)
	defaultCommand := root.Children[slices.IndexFunc(root.Children, func(c *command) bool { return c.Name == app.DefaultCmd.Name })]
	root.Flags, root.Arguments = defaultCommand.Flags, defaultCommand.Arguments
	return r.commands
}

type grammarReader struct {
	commands  []*command
	described []string
}

func (r *grammarReader) read(node *kong.Node, path string, inherited []value) *command {
	c := &command{Name: node.Name, Path: path, Help: node.Help, Guide: new(commands.All).Guide(node.Path()), Flags: slices.Clone(inherited)}
	r.commands = append(r.commands, c)
	for _, argument := range node.Positional {
		v := newValue(argument)
		v.Placeholder = strings.ToUpper(argument.Name)
		c.Arguments = append(c.Arguments, v)
	}
	for _, flag := range node.Flags {
		if flag.Hidden {
			continue
		}
		v := newFlag(flag)
		c.Flags = append(c.Flags, v)
		if key := v.Name + " " + v.Help; slices.Contains(r.described, key) {
			c.Repeated = append(c.Repeated, "--"+v.Name)
		} else {
			r.described, c.Introduced = append(r.described, key), append(c.Introduced, v)
		}
	}
	c.Introduced = byGroup(c.Introduced)
	for _, child := range node.Children {
		if !child.Hidden {
			c.Children = append(c.Children, r.read(child, path+" "+child.Name, c.Flags))
		}
	}
	return c
}

// byGroup gathers each group where it first appears, after the flags that have none.
func byGroup(flags []value) []value {
	order := []string{""}
	for _, flag := range flags {
		order = append(order, flag.Group)
	}
	slices.SortStableFunc(flags, func(a, b value) int { return slices.Index(order, a.Group) - slices.Index(order, b.Group) })
	return flags
}

func newFlag(flag *kong.Flag) value {
	v := newValue(flag.Value)
	if flag.Short != 0 {
		v.Short = string(flag.Short)
	}
	if flag.Group != nil {
		v.Group = strings.TrimSuffix(flag.Group.Title, ":")
	}
	if !flag.IsBool() && !flag.IsCounter() {
		v.Placeholder = flag.PlaceHolder
		if v.Placeholder == "" {
			v.Placeholder = strings.ToUpper(flag.Name)
		}
	}
	return v
}

func newValue(from *kong.Value) value {
	v := value{Name: from.Name, Help: cli.Describe(from), Optional: !from.Required, Repeatable: from.IsCumulative()}
	v.Summary, _, _ = strings.Cut(strings.TrimSuffix(from.Help, "."), ". ")
	if from.Enum != "" {
		v.Choices = from.EnumSlice()
	}
	return v
}

// Spellings returns a flag's short form, if it has one, and its long form.
func (v value) Spellings() []string {
	if v.Short == "" {
		return []string{"--" + v.Name}
	}
	return []string{"-" + v.Short, "--" + v.Name}
}

// Usage returns an argument as a synopsis has it.
func (v value) Usage() string {
	text := v.Placeholder
	if v.Repeatable {
		text += "..."
	}
	if v.Optional {
		text = "[" + text + "]"
	}
	return text
}

var pathPlaceholder = regexp.MustCompile(`^(FILE|DIR|PATH|ROOT|DSN)$`)

// Files reports whether the value names something on disk.
func (v value) Files() bool { return pathPlaceholder.MatchString(v.Placeholder) }

// TakesFiles reports whether any argument names something on disk.
func (c *command) TakesFiles() bool { return slices.ContainsFunc(c.Arguments, value.Files) }
