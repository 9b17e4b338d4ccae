package serve

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/httpx"
)

// A prefixCheck compares the prefixes of --protect and of rules with what is served.
type prefixCheck struct {
	guesser
	guarded bool // Some prefix restricts access to something that is served.

	// The prefixes that match nothing.
	mistakes []error // These cannot be meant.
	guessed  []error // These resemble something that is served.
	others   []error
}

// checkPrefixes warns of each prefix that matches nothing, and refuses one that can only be a
// mistake. It refuses nothing at a restart, or if another prefix is in effect: a configuration
// that has been guarding something must survive a crash and an upgrade.
func (p *preparation) checkPrefixes() error {
	c := &prefixCheck{guesser: guesser{maxComparisons}}
	if len(p.Accounts.Protect)+len(p.invocation.Rules) > 0 {
		tree := p.newURLTree(append([]httpx.Site{{Root: p.config.Root, Mounts: p.config.Mounts}}, p.config.Sites...))
		for _, prefix := range p.Accounts.Protect {
			c.checkProtect(tree, prefix, p.invocation)
		}
		c.checkRules(tree, p.invocation.Rules)
	}
	for _, site := range p.invocation.Sites {
		if len(site.Rules) > 0 {
			c.checkRules(p.newURLTree([]httpx.Site{{Hosts: site.Hosts, Root: site.Root, Mounts: mountsByPrefix(site.Mount)}}), site.Rules)
		}
	}
	if len(c.mistakes) > 0 && !c.guarded && !p.restart {
		return c.mistakes[0]
	}
	// A start reports only the first warnings, so the likeliest mistakes come first.
	for _, problems := range [][]error{c.mistakes, c.guessed, c.others} {
		for _, problem := range problems {
			p.service.Warnf("%s", cli.OneLine(problem))
		}
	}
	return nil
}

func mountsByPrefix(mounts cli.Mounts) map[string]string {
	dirs := map[string]string{}
	for _, mount := range mounts {
		dirs[mount.Prefix] = mount.Dir
	}
	return dirs
}

func (c *prefixCheck) checkProtect(tree *urlTree, prefix string, invocation *cli.Invocation) {
	blame := func(err error) error { return invocation.Locate(fmt.Errorf("--protect: %w", err)) }
	if strings.HasPrefix(path.Clean(prefix)+"/", path.Dir(accounts.SignInPath)+"/") {
		c.guessed = append(c.guessed, blame(fmt.Errorf("%q does not protect the sign-in pages, which must stay open; to limit them by address, use a [[rule]]", prefix)))
		return
	}
	if c.check(tree, prefix, "it protects nothing", blame) {
		c.guarded = true
	}
}

func (c *prefixCheck) checkRules(tree *urlTree, rules []*cli.Rule) {
	for _, rule := range rules {
		matches := c.check(tree, rule.Prefix, "the rule has no effect", func(err error) error { return rule.Blame("prefix", err) })
		if matches && len(rule.Allow)+len(rule.Deny)+len(rule.AllowCountry)+len(rule.DenyCountry) > 0 {
			c.guarded = true
		}
	}
}

// check reports whether a prefix matches something, or may. Blame says where the prefix was written.
func (c *prefixCheck) check(tree *urlTree, prefix, consequence string, blame func(error) error) bool {
	names := segments(prefix)
	if tree.serves(names) {
		return true
	}
	guess := c.guess(tree, prefix)
	if node, _ := tree.walk(names); node.denied {
		doubt := fmt.Errorf("cannot tell whether %q matches anything, because this user may not enter a folder on its way", prefix)
		if guess.meant != "" {
			doubt = fmt.Errorf("%w; did you mean %q?", doubt, guess.meant)
		}
		c.guessed = append(c.guessed, blame(doubt))
		return true
	}
	problem := blame(errors.New(describeUnmatched(prefix, consequence, guess)))
	switch {
	case guess.certain:
		c.mistakes = append(c.mistakes, problem)
	case guess.meant != "":
		c.guessed = append(c.guessed, problem)
	default:
		c.others = append(c.others, problem)
	}
	return false
}

func describeUnmatched(prefix, consequence string, g guess) string {
	// Names that look alike are told apart by writing their code points.
	quote := strconv.Quote
	if norm.NFKC.String(prefix) == norm.NFKC.String(g.meant) || isASCII(g.meant) && g.meant != "" {
		quote = strconv.QuoteToASCII
	}
	text := quote(prefix) + " matches nothing that is served, so " + consequence
	if g.reason != "" {
		text += "; " + g.reason
	}
	switch {
	case g.meant != "":
		return text + "; did you mean " + quote(g.meant) + "?"
	case g.certain:
		return text + "; write a plain path, which covers all beneath it"
	}
	return text + " until that path exists"
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
