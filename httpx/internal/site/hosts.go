package site

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

func (s *Set) addHosts(site *Site, config SiteConfig) error {
	if len(config.Hosts) == 0 || config.Root == "" {
		return errors.New("it needs hosts and a root")
	}
	for _, pattern := range config.Hosts {
		name, wild := strings.CutPrefix(pattern, "*.")
		host := resolve.Host(nil, []byte(name))
		if len(host) == 0 || !strings.EqualFold(string(host), strings.TrimSuffix(name, ".")) {
			return fmt.Errorf("%q is not a host such as example.org or *.example.org, without a port", pattern)
		}
		key := string(host)
		if wild {
			key = "." + key
		}
		if other := s.byHost[key]; other != nil && other != site {
			return fmt.Errorf("%s belongs to another site already", pattern)
		}
		s.byHost[key] = site
	}
	return nil
}

// UsesHosts reports whether a request's host affects what it gets. If not, ForHost(nil) serves all.
func (s *Set) UsesHosts() bool { return len(s.byHost) > 0 || s.virtualHosts }

// ForHost returns the site that names a host, or else the one with the longest wildcard, or else the fallback.
func (s *Set) ForHost(host []byte) *Site {
	for key := host; len(key) > 0; {
		if site := s.byHost[string(key)]; site != nil {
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
