package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// settings is a Config, checked and made ready for the loops. It never changes.
type settings struct {
	sites *site.Set

	types   *media.Table
	proxies conn.Proxies

	listing, archives bool
	index             string
	httpsPort         int // Where plain requests are redirected to, or zero.

	maxHead                                    int
	headTimeout, idleTimeout, keepAliveTimeout time.Duration
}

func newSettings(config Config) (*settings, error) {
	s := &settings{
		proxies: config.Conn.Proxies, listing: !config.NoListing,
		archives:         !config.NoListing && !config.NoArchive,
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
	if s.sites, err = config.newSites(); err != nil {
		return nil, err
	}
	return s, nil
}
