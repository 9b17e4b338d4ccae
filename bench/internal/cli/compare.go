package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/bench/internal/lab"
)

type compareCommand struct {
	Setting []string `arg:"" sep:"none" help:"Two or more, each one quoted: ringserve's flags, a binary, or a binary and its flags. The first is the baseline. An empty one means the defaults."`
	Flags   labFlags `embed:""`

	contenders []lab.Contender
}

func (c *compareCommand) Validate() error {
	if len(c.Setting) < 2 {
		return errors.New("give two or more settings, such as '--body copy' '--body sendfile'")
	}
	if len(c.Flags.Servers) > 0 {
		return errors.New("--servers does not apply; put --engine in a setting")
	}
	for i, setting := range c.Setting {
		words := strings.Fields(setting)
		contender := lab.Contender{Name: cmp.Or(strings.Join(words, " "), "defaults"), Flags: words}
		if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
			if _, err := exec.LookPath(setting); err == nil {
				words = []string{setting} // The path may have spaces.
			}
			program, err := exec.LookPath(words[0])
			if err != nil {
				return fmt.Errorf("%q is neither a flag nor a program; quote each setting, as in '--body copy'", words[0])
			}
			contender.Program, contender.Flags = program, words[1:]
		}
		if slices.ContainsFunc(c.contenders, func(other lab.Contender) bool { return other.Name == contender.Name }) {
			contender.Name += fmt.Sprint(" #", i+1)
		}
		c.contenders = append(c.contenders, contender)
	}
	return c.Flags.check()
}

func (c *compareCommand) Run(ctx context.Context) error {
	return c.Flags.withDefaultWorkloads().execute(ctx, lab.Options{Contenders: c.contenders})
}

// separateSettings moves the settings of compare behind "--", since they look like flags to the parser.
// A setting is any argument that is not one of the lab's flags or its value.
func separateSettings(app *kong.Application, args []string) []string {
	if len(args) == 0 || args[0] != "compare" {
		return args
	}
	takesValue := map[string]bool{"-h": false}
	command := app.Children[slices.IndexFunc(app.Children, func(n *kong.Node) bool { return n.Name == "compare" })]
	for _, flag := range slices.Concat(app.Flags, command.Flags) {
		takesValue["--"+flag.Name] = !flag.IsBool()
	}
	own, settings := []string{"compare"}, []string{"--"}
	for i := 1; i < len(args); i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		needsValue, known := takesValue[name]
		switch {
		case args[i] == "--":
			return slices.Concat(own, settings, args[i+1:])
		case !known:
			settings = append(settings, args[i])
		case needsValue && !hasValue && i+1 < len(args):
			own = append(own, args[i], args[i+1])
			i++
		default:
			own = append(own, args[i])
		}
	}
	return append(own, settings...)
}
