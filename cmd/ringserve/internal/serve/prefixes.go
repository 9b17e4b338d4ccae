package serve

import (
	"errors"
	"fmt"
	"path"
	"slices"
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

	// The prefixes that match nothing.
	mistakes []error // These are certainly wrong.
	guessed  []error // These resemble something that is served.
	others   []error
}

// checkPrefixes warns of each prefix that matches nothing, and refuses one that can only be a
// mistake. After a crash it logs an error instead, since a refusal would leave nothing serving.
func (p *preparation) checkPrefixes() error {
	c := &prefixCheck{guesser: guesser{maxComparisons}}
	if count := len(p.Accounts.Protect) + len(p.invocation.Rules); count > 0 {
		tree := p.newURLTree(append([]httpx.Site{{Root: p.config.Root, Mounts: p.config.Mounts}}, p.config.Sites...), count, maxTreeNames)
		for _, prefix := range p.Accounts.Protect {
			c.checkProtect(tree, prefix, func(err error) error { return p.invocation.Locate(fmt.Errorf("--protect: %w", err)) })
		}
		c.checkRules(tree, p.invocation.Rules)
	}
	for _, site := range p.invocation.Sites {
		if count := len(site.Protect) + len(site.Rules); count > 0 {
			served := []httpx.Site{{Hosts: site.Hosts, Root: site.Root, Mounts: mountsByPrefix(site.Mount)}}
			tree := p.newURLTree(served, count, min(maxTreeNames, maxSitesNames/len(p.invocation.Sites)))
			for _, prefix := range site.Protect {
				c.checkProtect(tree, prefix, func(err error) error { return site.Blame("protect", err) })
			}
			c.checkRules(tree, site.Rules)
		}
	}
	for _, mistake := range c.mistakes {
		if p.invocation.Renewal {
			return mistake
		}
		if err := p.doWithout(mistake, "what a prefix was meant to restrict is open to all"); err != nil {
			return err
		}
	}
	// A start reports only the first warnings, so the likeliest mistakes come first.
	for _, problem := range slices.Concat(c.guessed, c.others) {
		p.service.Warnf("%s", cli.OneLine(problem))
	}
	return nil
}

func (c *prefixCheck) checkProtect(tree *urlTree, prefix string, locate func(error) error) {
	if strings.HasPrefix(path.Clean(prefix)+"/", path.Dir(accounts.SignInPath)+"/") {
		c.guessed = append(c.guessed, locate(fmt.Errorf("%q does not protect the sign-in pages, which must stay open; to limit them by address, use a [[rule]]", prefix)))
		return
	}
	c.check(tree, prefix, "it protects nothing", locate)
}

func (c *prefixCheck) checkRules(tree *urlTree, rules []*cli.Rule) {
	for _, rule := range rules {
		// What a rule redirects has usually moved away.
		if folder, key := rule.Folder(); folder != "" && rule.Redirect == "" {
			c.check(tree, folder, "the rule has no effect", func(err error) error { return rule.Blame(key, err) })
		}
	}
}

// check records a prefix that matches nothing. The function locate adds where the prefix was written.
func (c *prefixCheck) check(tree *urlTree, prefix, consequence string, locate func(error) error) {
	names := segments(prefix)
	if tree.serves(names) {
		return
	}
	guess := c.guess(tree, prefix)
	if node, _ := tree.walk(names); node.denied && !isMalformed(prefix) {
		warning := fmt.Errorf("cannot tell whether %q matches anything, because this user may not enter a folder on its way", prefix)
		if guess.meant != "" {
			warning = fmt.Errorf("%w; did you mean %q?", warning, guess.meant)
		}
		c.guessed = append(c.guessed, locate(warning))
		return
	}
	problem := locate(errors.New(describeUnmatched(prefix, consequence, guess)))
	switch {
	case guess.certain:
		c.mistakes = append(c.mistakes, problem)
	case guess.meant != "":
		c.guessed = append(c.guessed, problem)
	default:
		c.others = append(c.others, problem)
	}
}

func describeUnmatched(prefix, consequence string, g guess) string {
	// Names that look alike are quoted with their code points, so that the difference shows.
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
