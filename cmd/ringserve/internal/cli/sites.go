package cli

import (
	"errors"
	"fmt"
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
