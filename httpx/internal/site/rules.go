package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/glob"
	"github.com/ringserve/ringserve/internal/authz"
)

// A rule is a Rule that has been compiled. It is stored at the node of its folder.
type rule struct {
	selector
	site, index int // Where it is in the Config, as in authz.CoveringRule.

	admits func(netip.Addr) bool
	limits bool // It hides names, or refuses clients by a pattern.
	values values
	rights rights
}

// A selector says which requests a rule covers.
type selector struct {
	folder string    // The prefix, or the pattern's first folders that have no wildcard.
	depth  int       // The number of segments in the longer of folder and within.
	match  glob.Path // It is relative to folder.
	within string    // A prefix that must cover the name too.
	hides  glob.Name // If it is set, a segment beneath folder must match it, and the name is hidden.
	exact  bool      // Nothing beneath folder is covered.
	agents agentList

	hasOwner bool   // The prefix has {user} just beneath folder, and match begins with a star for it.
	inHome   string // What follows {user} in the prefix.
}

// Check returns what New would say of the rule.
func (r Rule) Check() error { return new(Set).addRules(&prefixIndex{}, []Rule{r}, authz.NoSite) }

func badKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return &authz.RuleError{Key: key, Err: err}
}

func badPattern(key, pattern string, err error) error {
	return badKey(key, fmt.Errorf("%.80q is not a pattern: %w", pattern, err))
}

func (s *Set) addRules(prefixes *prefixIndex, rules []Rule, site int) error {
	for i, config := range rules {
		r := &rule{site: site, index: i, admits: config.Admits}
		var err error
		r.selector, err = s.newSelector(config)
		if err != nil {
			return err
		}
		r.limits = len(config.Hide) > 0 || r.match != nil && config.Admits != nil
		r.values, err = newValues(config, &r.selector)
		if err != nil {
			return err
		}
		r.rights, err = newRights(config, &r.selector)
		if err != nil {
			return err
		}
		s.addRights(prefixes, r)
		if err := s.addRule(prefixes, r, config); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) addRule(prefixes *prefixIndex, r *rule, config Rule) error {
	byPrefixAlone := config.Match == "" && !r.hasOwner && r.agents == anyAgent
	if config.Internal {
		if !byPrefixAlone || config.Redirect != "" {
			return badKey("internal", errors.New("an internal rule covers a whole prefix, so it takes no match, user-agent or redirect"))
		}
		for _, name := range withCopies(r.folder) {
			addPrefix(prefixes, name, internalRule)
		}
	}
	if r.admits != nil && byPrefixAlone {
		for _, name := range withCopies(r.folder) {
			p := addPrefix(prefixes, name, accessRule)
			p.admits = append(p.admits, r.admits)
		}
	} else if r.admits != nil {
		fileRule(prefixes, limitRule, r)
	}
	if last := r.match.Literal(); r.limits && last != "" {
		addPrefix(prefixes, joinName(r.folder, last), limitRule) // It may be a link, which is then followed as a prefix is.
	}
	for _, pattern := range config.Hide {
		name, err := glob.ParseName(pattern)
		if err := cmp.Or(err, checkNotEncoded(pattern)); err != nil {
			return badPattern("hide", pattern, err)
		}
		hiding := &rule{selector: r.selector}
		hiding.hides = name
		fileRule(prefixes, limitRule, hiding)
	}
	if !r.values.empty() {
		fileRule(prefixes, valueRule, r)
		s.hasRates = s.hasRates || r.values.clientRate > 0
	}
	if s.explains {
		fileRule(prefixes, anyRule, r)
	}
	return nil
}

func (s *Set) newSelector(config Rule) (sel selector, err error) {
	if hasOwner(config.Prefix) {
		return s.newOwnerSelector(config)
	}
	optional := config.Match != "" || len(config.UserAgent) > 0
	if !strings.HasPrefix(config.Prefix, "/") && (config.Prefix != "" || !optional) {
		return sel, badKey("prefix", fmt.Errorf("rule %q needs a prefix that starts with a slash", config.Prefix))
	}
	if config.Exact && (config.Redirect == "" || config.Match != "" || config.Admits != nil || len(config.Hide) > 0) {
		return sel, badKey("exact", errors.New("it is for a redirect of one path, so the rule needs a redirect, and takes no match, hide or list of clients"))
	}
	sel.folder, sel.exact = nameOf(config.Prefix), config.Exact
	if config.Match != "" {
		if err := sel.setMatch(config.Match); err != nil {
			return sel, badPattern("match", config.Match, err)
		}
	}
	if longer := cmp.Or(sel.within, sel.folder); longer != "" {
		sel.depth = 1 + strings.Count(longer, "/")
	}
	sel.agents, err = s.agents.add(config.UserAgent)
	return sel, badKey("user-agent", err)
}

func checkNotEncoded(pattern string) error {
	if decoded, err := url.PathUnescape(pattern); err == nil && decoded != pattern && !strings.Contains(pattern, `\%`) {
		return errors.New(`it is percent-encoded; write the names as they are on disk, with \% for a percent sign`)
	}
	return nil
}

// setMatch narrows a selector that has a prefix. A pattern without a first slash is relative to that.
func (sel *selector) setMatch(pattern string) error {
	if err := checkNotEncoded(pattern); err != nil {
		return err
	}
	if strings.Contains(pattern, "://") || strings.HasPrefix(pattern, "^") || strings.HasPrefix(pattern, "~ ") {
		return errors.New("write a path with wildcards, such as /**/*.iso, and not a URL or a regular expression")
	}
	path, err := glob.ParsePath(pattern)
	if err != nil {
		return err
	}
	prefix := sel.folder
	sel.folder, sel.match = path.CutFolder()
	if !strings.HasPrefix(pattern, "/") {
		sel.folder = joinName(prefix, sel.folder)
	}
	if _, covered := CutFolder([]byte(sel.folder), prefix); covered {
		return nil
	}
	if _, overlaps := CutFolder([]byte(prefix), sel.folder); !overlaps {
		return fmt.Errorf("nothing beneath the prefix /%s can match it; leave out its first slash to make it relative", prefix)
	}
	sel.within = prefix
	return nil
}

// refuses reports whether a rule at this very prefix refuses a client.
func (p *prefix) refuses(client netip.Addr) bool {
	for _, admits := range p.admits {
		if !admits(client) {
			return true
		}
	}
	return false
}

// refusesName reports whether any rule that covers a name by its prefix alone refuses a client.
func refusesName(prefixes *prefixIndex, name []byte, client netip.Addr) bool {
	for n := prefixes; n.holds(accessRule); n, name = n.next(name, accessRule) {
		if n.value.refuses(client) {
			return true
		}
	}
	return false
}
