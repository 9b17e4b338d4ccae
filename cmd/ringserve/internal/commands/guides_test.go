package commands

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
)

// eachCommand runs test for each command's path, those that only hold other commands too.
func eachCommand(t *testing.T, test func(t *testing.T, path string)) {
	for nodes := cli.Grammar(new(All)).Model.Children; len(nodes) > 0; nodes = slices.Concat(nodes[1:], nodes[0].Children) {
		t.Run(nodes[0].Path(), func(t *testing.T) { test(t, nodes[0].Path()) })
	}
}

var shellWord = regexp.MustCompile(`'([^']*)'|(\S+)`)

// A server is prepared and not started, and ctl finds no server. So no example uses the network.
func TestEachExampleIsAccepted(t *testing.T) {
	const config = "root = 'files'\nprotect = '/private'\naccounts = 'users.db'\nsecret-file = 'secret'"
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("RINGSERVE_CONTROL", dir+"/control")
	t.Setenv("STATE_DIRECTORY", t.TempDir())
	for _, name := range []string{"big.iso", "secret", "files/private/a.iso", "files/incoming/a.iso"} {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, bytes.Repeat([]byte("x"), 32), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	eachCommand(t, func(t *testing.T, path string) {
		for _, example := range guides[path].Examples {
			if path != "serve" && !strings.HasPrefix(example.Line+" ", "ringserve "+path+" ") {
				t.Errorf("%q is for another command", example.Line)
			}
			var args []string
			for _, word := range shellWord.FindAllStringSubmatch(example.Line, -1)[1:] {
				args = append(args, word[1]+word[2])
			}
			invocation := parse(t, config, args...)
			if _, serves := invocation.Command().(serving.Command); serves {
				prepare(t, invocation)
			} else if strings.HasPrefix(path, "ctl") {
				if err := invocation.Run(); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%q: %v, want it to look for the server", example.Line, err)
				}
			} else if path == "sign" {
				if err := invocation.Run(); err != nil {
					t.Errorf("%q: %v", example.Line, err)
				}
			}
		}
	})
}

func helpOf(path string) string {
	var text strings.Builder
	parser := cli.Grammar(new(All), kong.Writers(&text, &text), kong.Exit(func(int) {}))
	_, _ = parser.Parse(strings.Fields(path + " --help")) // It goes on after the help, and may miss an argument.
	return text.String()
}

func TestEachHelpOpensWithExamples(t *testing.T) {
	opening := regexp.MustCompile(`^.+\n\nExamples:\n(  # .{1,76}\n  ringserve.{0,69}\n)+\nUsage:\n`)
	untitledGroup := regexp.MustCompile(`(?m)^[a-z]+$`)
	eachCommand(t, func(t *testing.T, path string) {
		if help := helpOf(path); !opening.MatchString(help) || strings.Count(help, "Examples:") != 1 || untitledGroup.MatchString(help) {
			t.Errorf("the help is:\n%s", help)
		}
	})
}

func TestOnlyServersListTheirFlags(t *testing.T) {
	for path, want := range map[string]bool{"serve": true, "socket": true, "check": false, "explain": false} {
		if got := strings.Contains(helpOf(path), "--max-conns=N"); got != want {
			t.Errorf("the help of %s lists --max-conns: %v", path, got)
		}
	}
}
