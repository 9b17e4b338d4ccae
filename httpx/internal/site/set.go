package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/files"
)

// A Set is all the sites of a server. It never changes, so any goroutine may use it.
type Set struct {
	byHost   map[string]*Site // A wildcard's key starts at its dot.
	fallback *Site            // For every other host. It may have no mounts.
	roots    []*files.Root

	shared         prefixIndex // The rules for all sites, the protected prefixes and the routes.
	protectedPaths authz.ProtectedPaths
	programs       []*Mount // The folders of routes that run programs.

	aliases   aliasIndex
	agents    agentLists
	hasRates  bool // Some rule sets a client's rate.
	hasRights bool // Some rule names users.
	explains  bool

	authorize                            func(*http.Request) (string, http.Handler)
	signInPath, signInName, signInFolder string

	hidden, virtualHosts bool

	sites                           []*Site // The fallback is first.
	allUploads                      []*UploadFolder
	openUpload, uploadsMayBeMissing bool

	linkRoots map[string][]*files.Root // By place, the roots whose links may lead into named folders.
}

// A Site is what some hosts serve.
type Site struct {
	*Set
	Settings

	// Number is 0 for the fallback, and counts Config.Sites from 1.
	Number int

	targets      *linkTargets // Nil without SymlinksInto.
	hasProtected bool

	uploads []*UploadFolder

	mounts       []*Mount
	own          prefixIndex  // Its own rules and protected prefixes, and its mounts.
	restrictions restrictions // For absolute places.
	unrestricted bool         // There are none.
	allPublic    bool         // Nothing limits who may read a name or a place.
	setsValues   bool         // Some rule of this site sets a header field or another value.
}

// index returns the site's place in Config.Sites, or authz.NoSite.
func (s *Site) index() int { return s.Number - 1 }

// New checks a Config and opens its roots.
func New(config Config) (*Set, error) {
	s := &Set{byHost: map[string]*Site{}, hidden: config.Hidden, virtualHosts: config.VirtualHosts}
	s.explains = config.Explains
	if err := cmp.Or(s.addRoutes(config.Routes), s.addProtected(config), s.addRules(&s.shared, config.Rules, authz.NoSite)); err != nil {
		return nil, err
	}
	sites, err := s.addSites(config)
	if err == nil {
		s.sites = sites
		err = cmp.Or(s.checkRightsConfig(), s.addUploads(sites, config))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	withheld, protected := s.mapWithheld(config.Withhold), s.mapOnAllSites(sites, protectedPrefix)
	s.mapAliases(sites)
	internal := s.mapOnAllSites(sites, internalRule)
	for _, site := range sites {
		site.restrict(withheld, internal, protected)
	}
	return s, nil
}

// Close closes the roots.
func (s *Set) Close() {
	for _, root := range s.roots {
		_ = root.Close()
	}
}

// Shows reports whether a name needs no rule to be asked for. One with a leading dot in a segment needs Config.Hidden.
func (s *Set) Shows(name []byte) bool { return s.hidden || !resolve.Hidden(name) }

// addSites returns the fallback and the configured sites.
func (s *Set) addSites(config Config) ([]*Site, error) {
	if len(config.Sites) == 0 {
		config.Root = cmp.Or(config.Root, ".")
	} else if config.Root == "" && (config.VirtualHosts || len(config.Mounts) > 0) {
		return nil, errors.New("httpx: beside Sites, VirtualHosts and Mounts need a Root")
	}
	opener := newMountOpener(s, config)
	fallback, err := s.newSite(SiteConfig{Root: config.Root, Mounts: config.Mounts, Settings: config.Settings}, 0, opener)
	if err != nil {
		return nil, err
	}
	if config.VirtualHosts {
		root, _ := fallback.MountFor(nil)
		if root.Only != "" {
			return nil, errors.New("virtual hosts need a folder as the root, with a folder for each host in it")
		}
		root.ByHost = true
	}
	s.fallback = fallback
	sites := []*Site{fallback}
	for _, siteConfig := range config.Sites {
		site, err := s.newSite(siteConfig, len(sites), opener)
		if err == nil {
			err = s.addHosts(site, siteConfig)
		}
		if err != nil {
			return nil, fmt.Errorf("site %q: %w", siteConfig.Hosts, err)
		}
		sites = append(sites, site)
	}
	return sites, nil
}

func (s *Set) newSite(config SiteConfig, number int, opener *mountOpener) (*Site, error) {
	site := &Site{Set: s, Settings: config.Settings, Number: number}
	if err := cmp.Or(config.check(), s.protect(&site.own, config.Protect)); err != nil {
		return nil, err
	}
	if err := s.addRules(&site.own, config.Rules, site.index()); err != nil || config.Root == "" {
		return site, err
	}
	return site, site.addMounts(config, opener)
}
