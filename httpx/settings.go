package httpx

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/h1"
	"github.com/ringserve/ringserve/httpx/internal/h2"
	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/private"
)

// settings is a Config that has been checked, divided between the packages that use it.
type settings struct {
	h1      h1.Config
	h2      h2.Config
	h2c     bool
	answers respond.Config

	logOutputs []accesslog.Output
}

// newSettings opens the roots, which answers.Sites.Close closes.
func newSettings(config Config) (*settings, error) {
	s := &settings{
		h2c: config.H2C,
		h1: h1.Config{
			MaxHead:          cmp.Or(config.MaxHead, 32<<10),
			HeadTimeout:      cmp.Or(config.HeadTimeout, 10*time.Second),
			KeepAliveTimeout: cmp.Or(config.KeepAliveTimeout, config.Conn.IdleTimeout, time.Minute),
			Proxies:          config.Conn.Proxies,
		},
		answers: respond.Config{
			IdleTimeout: cmp.Or(config.Conn.IdleTimeout, time.Minute),
		},
	}
	s.h1.Proxies.Trusted = slices.Clone(s.h1.Proxies.Trusted)
	s.answers.TrustsProxy = s.h1.Proxies.Trusts
	s.answers.AnswerChallenge = private.Get(&config).AnswerChallenge
	s.answers.RouteDescriptors = private.Get(&config).RouteDescriptors
	s.answers.Explain = private.Get(&config).Explain
	s.h2 = h2.Config{
		MaxHead: s.h1.MaxHead, HeadTimeout: s.h1.HeadTimeout, KeepAliveTimeout: s.h1.KeepAliveTimeout,
		IdleTimeout: min(s.answers.IdleTimeout, loop.LongestWait), Proxies: s.h1.Proxies,
	}
	if s.h1.MaxHead < 0 || s.h1.HeadTimeout < 0 || s.h1.KeepAliveTimeout < 0 {
		return nil, errors.New("httpx: a limit in Config is negative")
	}
	if err := cmp.Or(config.setURLs(&s.answers), config.setPages(&s.answers)); err != nil {
		return nil, err
	}
	var err error
	s.logOutputs, s.answers.LogOutputs, err = config.logOutputs()
	if err != nil {
		return nil, err
	}
	s.answers.Types, err = media.NewTable(config.MediaTypes)
	if err != nil {
		return nil, err
	}
	s.answers.Sites, err = config.newSites()
	if err != nil {
		return nil, err
	}
	if config.WebDAV {
		s.answers.WebDAV = respond.NewWebDAV()
	}
	if err := config.setUploads(&s.answers); err != nil {
		s.answers.Sites.Close()
		return nil, err
	}
	return s, nil
}

func httpsPort(listeners []*conn.Listener) (int, error) {
	for _, listener := range listeners {
		if address, ok := listener.Addr().(*net.TCPAddr); ok && listener.IsTLS() {
			return address.Port, nil
		}
	}
	return 0, errors.New("there is no TLS listener on a TCP port to redirect to")
}
