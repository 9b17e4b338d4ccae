package httpx

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/digest"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

const (
	maxCalls = 1024 // Of each kind.

	drainTimeout = time.Minute
)

var logFormats = map[LogFormat]accesslog.Format{
	"": accesslog.Combined, LogCombined: accesslog.Combined, LogJSON: accesslog.JSON,
}

// A Server is a running file server. Any goroutine may call its methods.
type Server struct {
	controlAccess

	sockets  *conn.Server
	settings *settings
	digests  *digest.Digests // Nil without them.

	routes, authorizing, digesting *bridge.Pool
	filesystems                    sync.Map // A *filesystem for each device.
	shared                         share.Budget

	log      *slog.Logger
	flushLog func()
	access   *accesslog.Log
	release  sync.Once
}

type controlAccess = private.Value[control.Server]

// ListenAndServe serves on address, in the form that [conn.Listen] takes, until
// ctx ends. It then gives responses under way a minute to finish.
func ListenAndServe(ctx context.Context, address string, config Config) error {
	listener, err := conn.Listen(address)
	if err != nil {
		return err
	}
	server, err := Start(config, listener)
	if err != nil {
		return err
	}
	<-ctx.Done()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	return server.Shutdown(drain)
}

// Start serves the listeners until Shutdown. If it fails, it closes them.
func Start(config Config, listeners ...*conn.Listener) (*Server, error) {
	s := &Server{routes: bridge.NewPool(maxCalls), authorizing: bridge.NewPool(maxCalls), digesting: bridge.NewPool(maxCalls)}
	s.shared.Limit = maxShared
	s.log, s.flushLog = asynclog.New(cmp.Or(config.Conn.Log, slog.Default()))
	if err := s.start(config, listeners); err != nil {
		for _, listener := range listeners {
			_ = listener.Close()
		}
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(config Config, listeners []*conn.Listener) error {
	format, ok := logFormats[config.LogFormat]
	if !ok {
		return fmt.Errorf("unknown log format %q", config.LogFormat)
	}
	settings, err := newSettings(config)
	if err != nil {
		return err
	}
	s.settings = settings
	if config.RedirectHTTPS {
		if settings.httpsPort, err = httpsPort(listeners); err != nil {
			return err
		}
	}
	started := make(chan struct{}) // A request may come before Start has returned.
	defer close(started)
	if config.Digests {
		busy := func(device uint64) bool {
			<-started
			return private.Get(s.sockets).DiskBusy(device)
		}
		if s.digests, err = digest.New(config.DigestFile, busy, s.log); err != nil {
			return err
		}
	}
	if config.AccessLog != nil {
		s.access = accesslog.New(config.AccessLog, format, s.log)
	}
	if limit := cmp.Or(config.Conn.MaxInput, control.DefaultMaxInput); limit > 0 { // conn refuses a negative one.
		config.Conn.MaxInput = max(limit, settings.maxHead)
	}
	config.Conn.HandshakeTimeout, config.Conn.NotTLS = settings.headTimeout, notTLS
	if s.sockets, err = conn.Start(config.Conn, s.newDriver, listeners...); err != nil {
		return err
	}
	private.Set(s, private.Get(s.sockets))
	return nil
}

// Info returns the settings in force.
func (s *Server) Info() conn.Info { return s.sockets.Info() }

// Stats returns what the server holds.
func (s *Server) Stats() conn.Stats { return s.sockets.Stats() }

// Shutdown stops listening, closes idle connections, and finishes the requests
// under way. If ctx ends first, it cuts those that are left and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.sockets.Shutdown(ctx)
	s.release.Do(s.close)
	return err
}

func (s *Server) close() {
	if s.digests != nil {
		s.digests.Close()
	}
	if s.settings != nil {
		s.settings.sites.Close()
	}
	if s.access != nil {
		s.access.Close()
	}
	s.flushLog()
}
