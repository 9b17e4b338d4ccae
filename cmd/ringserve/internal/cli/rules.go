package cli

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

// A Rule is a [[rule]] or a [[site.rule]] table.
type Rule struct {
	Prefix       string
	Allow        Networks
	Deny         Networks
	AllowCountry Countries
	DenyCountry  Countries
	Header       Headers

	Read  Users `keepempty:""`
	Write Users `keepempty:""`

	Match          string
	UserAgent      Patterns
	Redirect       string
	RedirectStatus int  `min:"301" max:"308"`
	Exact          bool `omitempty:""`
	Type           string
	Encoding       string
	Hide           Patterns
	DotNames       Patterns
	Listing        *bool
	Archive        *bool
	ClientRate     Rate `min:"1KiB/s" max:"1TiB/s"`
	Internal       bool `omitempty:""`

	readers, writers []string // Read and Write, with each group's members in its place.

	*table `kong:"-"`
}

func (in *Invocation) readRules(parent *table) (rules []*Rule, err error) {
	tables, err := parent.take("rule")
	for _, t := range tables {
		rule := &Rule{table: t}
		if err := t.fill(rule); err != nil {
			return nil, err
		}
		if err := rule.expandGroups(in.Groups); err != nil {
			return nil, err
		}
		if err := rule.check(); err != nil {
			return nil, err
		}
		if mistake := rule.probableMistake(); mistake != nil {
			in.warnf("%s", OneLine(mistake))
		}
		rules = append(rules, rule)
	}
	return rules, err
}

// AllRules returns the top-level rules, followed by those of each site.
func (in *Invocation) AllRules() []*Rule {
	rules := slices.Clone(in.Rules)
	for _, site := range in.Sites {
		rules = append(rules, site.Rules...)
	}
	return rules
}

// selectingKeys say which requests a rule covers. Its other keys act on them.
var selectingKeys = []string{"prefix", "match", "user-agent"}

// HTTP returns the rule without its lists of networks and countries, which need the server's databases.
func (r *Rule) HTTP() httpx.Rule {
	return httpx.Rule{
		Prefix: r.Prefix, Match: r.Match, UserAgent: r.UserAgent, Header: r.Header.HTTP(), Read: r.readers, Write: r.writers,
		Redirect: r.Redirect, RedirectStatus: r.RedirectStatus, Exact: r.Exact, Type: r.Type, Encoding: r.Encoding,
		Hide: r.Hide, DotNames: r.DotNames, Listing: r.Listing, Archive: r.Archive,
		ClientRate: int64(r.ClientRate), Internal: r.Internal,
	}
}

// check refuses a bad rule, with its file, line and key.
func (r *Rule) check() error {
	if _, given := r.values["user-agent"]; given && len(r.UserAgent) == 0 {
		return r.Blame("user-agent", errors.New(`the list is empty; name some, as in ["*spider*"], or leave the key out to cover all`))
	}
	if r.Prefix == "" && r.Match == "" && len(r.UserAgent) == 0 {
		return r.Blame("prefix", errors.New(`this table needs one, as in prefix = "/private", or else a match or a user-agent`))
	}
	if err := CheckPrefix(r.Prefix); err != nil && r.Prefix != "" {
		return r.Blame("prefix", err)
	}
	err := r.HTTP().Check()
	if bad, ok := errors.AsType[*authz.RuleError](err); ok {
		return r.Blame(bad.Key, err)
	}
	return err
}

// probableMistake finds a valid rule that guards less than it seems to.
func (r *Rule) probableMistake() error {
	for _, key := range []string{"allow", "allow-country"} {
		if _, given := r.values[key]; given && len(r.Allow)+len(r.AllowCountry) == 0 {
			return r.Blame(key, errors.New(`an empty list keeps nobody out; name some clients, or refuse all with deny = ["0.0.0.0/0", "::/0"]`))
		}
	}
	acts := func(flag *kong.Flag) bool {
		isEmptyList := flag.Target.Kind() == reflect.Slice && flag.Target.Len() == 0
		return !slices.Contains(selectingKeys, flag.Name) && !flag.Target.IsZero() && (!isEmptyList || flag.Tag.Has("keepempty"))
	}
	if slices.ContainsFunc(r.flags, acts) {
		return nil
	}
	i := slices.IndexFunc(selectingKeys, func(key string) bool { return r.values[key] != nil })
	return r.Blame(selectingKeys[max(i, 0)], errors.New("the rule has no effect, since it only selects requests; add a key such as read, deny or hide"))
}

// Folder returns the longest path without a wildcard that the rule is written for, and the key that gives it.
func (r *Rule) Folder() (folder, key string) {
	if homes, _, found := strings.Cut(r.Prefix, authz.Owner); found {
		return path.Clean(homes), "prefix"
	}
	fixed := strings.TrimRight(r.Match, "/")
	if i := strings.IndexAny(fixed, `*?[\`); i >= 0 {
		fixed, _ = path.Split(fixed[:i])
	} else if !strings.Contains(fixed, "/") {
		fixed = "" // One name matches at any depth.
	}
	switch {
	case fixed != "" && !strings.HasPrefix(fixed, "/"):
		return path.Join("/", r.Prefix, fixed), "match"
	case len(fixed) > len(r.Prefix):
		return path.Clean(fixed), "match"
	}
	return r.Prefix, "prefix"
}

// Describe returns the file and line of the rule, and its keys on one line.
func (r *Rule) Describe() (location, keys string) {
	return fmt.Sprintf("%s:%d", r.path, r.line(r.prefix)), joinSettings(r.flags)
}

// Patterns is a list whose values may hold commas and blanks.
type Patterns []string

func (p *Patterns) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, p, func(text string) (string, error) { return text, nil })
}
