package site

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// A Site is what some hosts serve.
type Site struct {
	*Set
	mounts []*Mount // Longest prefix first, so the root is last.
	rules  rules
	zones  []zone
}

func (s *Set) addSites(config Config) (err error) {
	if len(config.Sites) == 0 {
		config.Root = cmp.Or(config.Root, ".")
	} else if config.Root == "" && (config.VirtualHosts || len(config.Mounts) > 0) {
		return errors.New("httpx: beside Sites, VirtualHosts and Mounts need a Root")
	}
	if s.fallback, err = s.newSite(SiteConfig{Root: config.Root, Mounts: config.Mounts}, config.Rules); err != nil {
		return err
	}
	if config.VirtualHosts {
		root, _ := s.fallback.MountFor(nil)
		if root.ByHost = true; root.Only != "" {
			return errors.New("virtual hosts need a folder as the root, with a folder for each host in it")
		}
	}
	s.sites = map[string]*Site{}
	all := []*Site{s.fallback}
	for _, described := range config.Sites {
		site, err := s.newSite(described, config.Rules)
		if err == nil {
			err = s.addHosts(site, described)
		}
		if err != nil {
			return fmt.Errorf("site %q: %w", described.Hosts, err)
		}
		all = append(all, site)
	}
	s.addZones(all, config.Withhold)
	return nil
}

func (s *Set) addHosts(site *Site, described SiteConfig) error {
	if len(described.Hosts) == 0 || described.Root == "" {
		return errors.New("it needs hosts and a root")
	}
	for _, pattern := range described.Hosts {
		name, wild := strings.CutPrefix(pattern, "*.")
		host := resolve.Host(nil, []byte(name))
		if len(host) == 0 || !strings.EqualFold(string(host), strings.TrimSuffix(name, ".")) {
			return fmt.Errorf("%q is not a host such as example.org or *.example.org, without a port", pattern)
		}
		key := string(host)
		if wild {
			key = "." + key
		}
		if other := s.sites[key]; other != nil && other != site {
			return fmt.Errorf("%s belongs to another site already", pattern)
		}
		s.sites[key] = site
	}
	return nil
}

func (s *Set) newSite(described SiteConfig, common []Rule) (_ *Site, err error) {
	site := &Site{Set: s}
	if site.rules, err = newRules(slices.Concat(common, described.Rules)); err != nil || described.Root == "" {
		return site, err
	}
	return site, site.addMounts(described)
}

// ForHost prefers a host's own name, and then the longest wildcard.
func (s *Set) ForHost(host []byte) *Site {
	for key := host; len(key) > 0; {
		if site := s.sites[string(key)]; site != nil {
			return site
		}
		dot := bytes.IndexByte(key[1:], '.')
		if dot < 0 {
			break
		}
		key = key[1+dot:]
	}
	return s.fallback
}
