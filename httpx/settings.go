package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/media"
)

// settings is a Config, checked and made ready for the loops. It never changes.
type settings struct {
	sites       map[string]*site // By host. A wildcard's key starts at its dot.
	fallback    *site            // For every other host. It may have no mounts.
	opened      []*conn.Root
	unavailable []string

	routes  []route // Longest first.
	types   *media.Table
	proxies conn.Proxies

	protected  []string
	authorize  func(*http.Request) (string, http.Handler)
	signInPath string

	hidden, listing, archives bool
	virtualHosts              bool
	symlinks                  conn.Symlinks
	index                     string
	httpsPort                 int // Where plain requests are redirected to, or zero.

	maxHead                                    int
	headTimeout, idleTimeout, keepAliveTimeout time.Duration
}

type route struct {
	name    string
	subtree bool
	handler http.Handler
}

func newSettings(config Config) (*settings, error) {
	s := &settings{
		proxies: config.Conn.Proxies, hidden: config.Hidden, listing: !config.NoListing, symlinks: config.Symlinks,
		archives: !config.NoListing && !config.NoArchive, virtualHosts: config.VirtualHosts, unavailable: config.Unavailable,
		index:            cmp.Or(config.Index, "index.html"),
		maxHead:          cmp.Or(config.MaxHead, 32<<10),
		headTimeout:      cmp.Or(config.HeadTimeout, 10*time.Second),
		idleTimeout:      cmp.Or(config.Conn.IdleTimeout, time.Minute),
		keepAliveTimeout: cmp.Or(config.KeepAliveTimeout, config.Conn.IdleTimeout, time.Minute),
	}
	if s.maxHead < 0 || s.headTimeout < 0 || s.keepAliveTimeout < 0 {
		return nil, errors.New("httpx: a limit in Config is negative")
	}
	if strings.ContainsAny(s.index, "/\x00") || s.index == "." || s.index == ".." {
		return nil, fmt.Errorf("index %q is not the name of a file in a folder", s.index)
	}
	var err error
	if s.types, err = media.NewTable(config.MediaTypes); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.addRoutes(config.Routes), s.addProtection(config)); err != nil {
		return nil, err
	}
	if err := s.addSites(config); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *settings) close() {
	for _, root := range s.opened {
		_ = root.Close()
	}
}

func (s *settings) addRoutes(routes map[string]http.Handler) error {
	for pattern, handler := range routes {
		if !strings.HasPrefix(pattern, "/") || handler == nil {
			return fmt.Errorf("route %q needs a path that starts with a slash, and a handler", pattern)
		}
		s.routes = append(s.routes, route{nameOf(pattern), strings.HasSuffix(pattern, "/"), handler})
	}
	slices.SortFunc(s.routes, func(a, b route) int { return len(b.name) - len(a.name) })
	return nil
}

// routeFor returns the handler for a name, which was asked for as a folder or not.
func (s *settings) routeFor(name []byte, folder bool) http.Handler {
	for _, r := range s.routes {
		rest, ok := cutFolder(name, r.name)
		if ok && r.subtree == (len(rest) > 0 || folder) {
			return r.handler
		}
	}
	return nil
}
