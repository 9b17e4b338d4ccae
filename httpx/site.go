package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/media"
)

// A site is a snapshot of the settings. It never changes, and a request keeps the
// one that it began with.
//
// Throughout the package a name is a decoded URL path without a slash at either end.
type site struct {
	mounts []*mount // Longest prefix first, so the root is last.
	routes []route  // Likewise.
	types  *media.Table

	hidden, listing bool
	index           string
	httpsPort       int // Where plain requests are redirected to, or zero.

	maxHead                       int
	headTimeout, keepAliveTimeout time.Duration
}

type route struct {
	name    string
	subtree bool
	handler http.Handler
}

func newSite(config Config) (*site, error) {
	s := &site{
		hidden: config.Hidden, listing: !config.NoListing,
		index:            cmp.Or(config.Index, "index.html"),
		maxHead:          cmp.Or(config.MaxHead, 32<<10),
		headTimeout:      cmp.Or(config.HeadTimeout, 10*time.Second),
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
	if err := s.addRoutes(config.Routes); err != nil {
		return nil, err
	}
	if err := s.addMounts(config); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *site) addRoutes(routes map[string]http.Handler) error {
	for pattern, handler := range routes {
		if !strings.HasPrefix(pattern, "/") || handler == nil {
			return fmt.Errorf("route %q needs a path that starts with a slash, and a handler", pattern)
		}
		s.routes = append(s.routes, route{nameOf(pattern), strings.HasSuffix(pattern, "/"), handler})
	}
	slices.SortFunc(s.routes, func(a, b route) int { return len(b.name) - len(a.name) })
	return nil
}

func nameOf(urlPath string) string { return path.Clean("/" + urlPath)[1:] }

// routeFor returns the handler for a name, which was asked for as a folder or not.
func (s *site) routeFor(name []byte, folder bool) http.Handler {
	for _, r := range s.routes {
		rest, ok := cutFolder(name, r.name)
		if ok && r.subtree == (len(rest) > 0 || folder) {
			return r.handler
		}
	}
	return nil
}

// cutFolder returns name relative to folder, if it is that folder or beneath it.
func cutFolder(name []byte, folder string) (rest []byte, ok bool) {
	switch n := len(folder); {
	case n == 0:
		return name, true
	case len(name) < n || string(name[:n]) != folder:
		return nil, false
	case len(name) == n:
		return nil, true
	default:
		return name[n+1:], name[n] == '/'
	}
}

// appendChild makes the name of a folder that of something in it.
func appendChild[S string | []byte](name []byte, child S) []byte {
	if len(name) > 0 && len(child) > 0 {
		name = append(name, '/')
	}
	return append(name, child...)
}
