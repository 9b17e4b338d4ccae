package cli

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// A Site is a [[site]] table.
type Site struct {
	Hosts  Hosts  `needed:"[\"example.org\"]"`
	Root   string `placeholder:"DIR" needed:"\"/srv/files\""`
	Mount  Mounts `placeholder:"PREFIX=DIR"`
	Header Headers

	// A key that is left out is zero here, and the site then gets the top-level setting.
	Index        string
	NoListing    *bool
	NoArchive    *bool
	Symlinks     *conn.Symlinks `enum:"beneath,never,follow"`
	SymlinksInto Paths          `placeholder:"DIR"`
	Protect      Prefixes
	Upload       Prefixes
	AccessLog    string           `placeholder:"FILE"`
	LogFormat    *httpx.LogFormat `enum:"combined,extended,json"`
	Quiet        *bool

	Rules  []*Rule `kong:"-"`
	*table `kong:"-"`
}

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

func (in *Invocation) readTables(top *table) error {
	if err := in.readGroups(top); err != nil {
		return err
	}
	tables, err := top.take("site")
	if err != nil {
		return err
	}
	taken := map[string]*table{}
	for _, t := range tables {
		site := &Site{table: t}
		site.Rules, err = in.readRules(t)
		if err != nil {
			return err
		}
		if err := t.fill(site); err != nil {
			return err
		}
		if t.values["symlinks-into"] != nil && len(site.SymlinksInto) == 0 {
			return t.Blame("symlinks-into", errors.New(`name a folder; to keep the site's links inside its root, write symlinks = "beneath" instead`))
		}
		for _, host := range site.Hosts {
			if other := taken[host]; other != nil && other != t {
				return t.Blame("hosts", fmt.Errorf("%s belongs to the site of line %d already; keep it in one", host, t.line(other.prefix)))
			}
			taken[host] = t
		}
		in.Sites = append(in.Sites, site)
	}
	in.Rules, err = in.readRules(top)
	return err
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

// Hosts is a list of names, in lower case.
type Hosts []string

var hostPattern = regexp.MustCompile(`^((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$`)

func (h *Hosts) Decode(ctx *kong.DecodeContext) error {
	return appendWords(ctx, h, func(word string) (string, error) {
		host := strings.TrimSuffix(strings.ToLower(word), ".")
		if !hostPattern.MatchString(host) || len(host) > 253 {
			return "", fmt.Errorf("%q is not a host such as example.org or *.example.org; leave out scheme and port, and spell other scripts as xn--", word)
		}
		return host, nil
	})
}

// Countries is a list of ISO 3166 codes, in upper case.
type Countries []string

var countryPattern = regexp.MustCompile(`^[A-Z]{2}$`)

func (c *Countries) Decode(ctx *kong.DecodeContext) error {
	return appendWords(ctx, c, func(word string) (string, error) {
		switch code := strings.ToUpper(word); {
		case code == "UK":
			return "", errors.New("the United Kingdom's code is GB")
		case countryPattern.MatchString(code):
			return code, nil
		}
		return "", fmt.Errorf("%q is not a country's two letters, such as DE or US", word)
	})
}

// A Header is a field to add to responses.
type Header struct{ name, value string }

func (h Header) String() string { return h.name + ": " + h.value }

// Headers is a repeatable flag of response fields.
type Headers []Header

func (h *Headers) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, h, func(text string) (Header, error) {
		name, value, found := strings.Cut(text, ":")
		header := Header{http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)}
		if !found {
			return header, fmt.Errorf("%q is not a header; use 'NAME: VALUE', such as 'Cache-Control: max-age=3600'", text)
		}
		return header, httpx.Rule{Prefix: "/", Header: Headers{header}.HTTP()}.Check()
	})
}

func (h Headers) HTTP() http.Header {
	fields := http.Header{}
	for _, header := range h {
		fields.Add(header.name, header.value)
	}
	return fields
}
