package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/commands"
)

func TestTheManPageHasEveryCommandAndFlag(t *testing.T) {
	t.Setenv("MANWIDTH", "100")
	t.Setenv("LC_ALL", "C.UTF-8")
	page := run(t, "", "man", "--warnings", "--local-file", write(t, t.TempDir()+"/ringserve.1", rendered(t, "templates/ringserve.1")))
	if complaints := regexp.MustCompile(`(?m)^(troff|man|<standard input>).*`).FindAllString(page, -1); complaints != nil {
		t.Errorf("man complains: %q", complaints)
	}
	must(t, kong.Visit(cli.Grammar(new(commands.All)).Model, func(node kong.Visitable, next kong.Next) error {
		switch node := node.(type) {
		case *kong.Flag:
			if !node.Hidden && !regexp.MustCompile(`(?m)^ +(-\w, )?--`+node.Name+`( |$)`).MatchString(page) {
				t.Errorf("--%s has no entry", node.Name)
			}
		case *kong.Node:
			if heading := strings.ToUpper(node.FullPath()); !node.Hidden && !strings.Contains(page, "\n"+heading+"\n") {
				t.Errorf("there is no section %s", heading)
			}
		}
		return next(nil)
	}))
	for _, command := range readGrammar() {
		for _, example := range command.Examples {
			expectParts(t, page, " "+example.Line+"\n")
		}
	}
	expectParts(t, strings.Join(strings.Fields(page), " "), "Share one file.", "Taking uploads", "(1 to 1000000; default: 16384)", "ringserve ctl ban [flags] ADDRESS [TIME]")
}

// In each case, a tab after the line can only give the word.
var completions = []struct{ line, word string }{
	{"ringserve --drain", "--drain-timeout"},
	{"ringserve pro", "probe"},
	{"ringserve --engine ur", "uring"},
	{"ringserve --config some", "some.toml"},
	{"ringserve check some", "some.toml"},
	{"ringserve ctl --control x unb", "unban"},
	{"ringserve ctl profile --d", "--duration"},
	{"ringserve socket disc", "discard"},
}

const bashDriver = `source ./ringserve.bash
read -ra COMP_WORDS <<<"$1"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_ringserve
echo "${COMPREPLY[@]}"`

// Zsh completes only at a terminal. There, ringserve is a function that prints its last word.
// The first shell leaves its table of completions in HOME, so the others start quickly.
const zshDriver = `zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -C; ringserve() { print "<<"$@[-1]">>" }; print rea""dy'
zpty -r shell seen '*ready*'
zpty -w shell "$1"$'\t'
zpty -r shell seen '*<<*>>*'
print -r -- ${${seen##*<<}%%>>*}
zpty -d shell`

func TestCompletions(t *testing.T) {
	for _, shell := range []struct {
		name, file string
		args       []string
	}{
		{"bash", "ringserve.bash", []string{"-c", bashDriver, "bash"}},
		{"zsh", "_ringserve", []string{"-f", "-c", zshDriver, "zsh"}},
		{"fish", "ringserve.fish", []string{"--no-config", "-c", `source ringserve.fish; complete -C $argv[1] | cut -f1`}},
	} {
		t.Run(shell.name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("HOME", dir)
			write(t, dir+"/some.toml", "")
			write(t, dir+"/"+shell.file, rendered(t, "templates/ringserve."+shell.name))
			for _, c := range completions {
				if got := strings.TrimSpace(run(t, dir, shell.name, append(slices.Clone(shell.args), c.line)...)); got != c.word {
					t.Errorf("%q completes to %q, not %q", c.line, got, c.word)
				}
			}
		})
	}
}
