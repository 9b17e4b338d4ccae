package site

import (
	"cmp"
	"net/http"
	"net/netip"

	"github.com/ringserve/ringserve/internal/files"
)

// A Config says what to serve. Its fields are those of httpx.Config, which describes them.
type Config struct {
	Root         string
	Mounts       map[string]string
	VirtualHosts bool
	Sites        []SiteConfig
	Rules        []Rule
	Routes       map[string]http.Handler

	Protect    []string
	Authorize  func(*http.Request) (user string, refusal http.Handler)
	SignInPath string

	Withhold, Unavailable []string
	Symlinks              files.Symlinks
	Hidden                bool
}

// A SiteConfig is httpx.Site.
type SiteConfig struct {
	Hosts  []string
	Root   string
	Mounts map[string]string
	Rules  []Rule
}

// A Rule is httpx.Rule.
type Rule struct {
	Prefix string
	Admits func(client netip.Addr) bool
	Header http.Header
}

// A Set is all the sites of a server. It never changes, so any goroutine may use it.
type Set struct {
	sites       map[string]*Site // By host. A wildcard's key starts at its dot.
	fallback    *Site            // For every other host. It may have no mounts.
	opened      []*files.Root
	unavailable []string

	routes []route // Longest first.

	protected  []string
	authorize  func(*http.Request) (string, http.Handler)
	signInPath string

	hidden, virtualHosts bool
	symlinks             files.Symlinks
}

// New checks a Config and opens its roots.
func New(config Config) (*Set, error) {
	s := &Set{hidden: config.Hidden, symlinks: config.Symlinks, virtualHosts: config.VirtualHosts, unavailable: config.Unavailable}
	if err := cmp.Or(s.addRoutes(config.Routes), s.addProtection(config)); err != nil {
		return nil, err
	}
	if err := s.addSites(config); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close closes the roots.
func (s *Set) Close() {
	for _, root := range s.opened {
		_ = root.Close()
	}
}

// UsesHosts reports whether a request's host affects what it gets. If not, ForHost(nil) serves all.
func (s *Set) UsesHosts() bool { return len(s.sites) > 0 || s.virtualHosts }

// HasProtected reports whether any prefix is protected.
func (s *Set) HasProtected() bool { return len(s.protected) > 0 }
