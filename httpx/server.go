package httpx

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/digest"
	"github.com/ringserve/ringserve/httpx/internal/h1"
	"github.com/ringserve/ringserve/httpx/internal/h2"
	"github.com/ringserve/ringserve/httpx/internal/nethttp"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

// drainTimeout is how long ListenAndServe lets responses finish.
const drainTimeout = time.Minute

// A Server is a running file server. Any goroutine may call its methods.
type Server struct {
	controlAccess

	sockets  *conn.Server
	settings *settings
	service  *respond.Service
	handler  nethttp.Handler
	flushLog func()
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

// Start serves the listeners until Shutdown. If it fails, it closes them. A server
// without listeners answers only through [Server.ServeHTTP].
func Start(config Config, listeners ...*conn.Listener) (*Server, error) {
	log, flushLog := asynclog.New(cmp.Or(config.Conn.Log, slog.Default()))
	s := &Server{flushLog: flushLog}
	if err := s.start(config, log, listeners); err != nil {
		for _, listener := range listeners {
			_ = listener.Close()
		}
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(config Config, log *slog.Logger, listeners []*conn.Listener) (err error) {
	s.settings, err = newSettings(config)
	if err != nil {
		return err
	}
	answers, framing := &s.settings.answers, &s.settings.h1
	answers.Log = log
	if config.RedirectHTTPS {
		answers.HTTPSPort, err = httpsPort(listeners)
		if err != nil {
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
		answers.Digests, err = digest.New(config.DigestFile, busy, log)
		if err != nil {
			return err
		}
	}
	if len(s.settings.logOutputs) > 0 {
		answers.AccessLog = accesslog.New(s.settings.logOutputs, log)
	}
	s.service = respond.NewService(*answers)

	if limit := cmp.Or(config.Conn.MaxInput, control.DefaultMaxInput); limit > 0 { // conn refuses a negative one.
		config.Conn.MaxInput = max(limit, framing.MaxHead)
		if config.H2C || slices.ContainsFunc(listeners, (*conn.Listener).IsTLS) {
			config.Conn.MaxInput = max(config.Conn.MaxInput, h2.MaxFrame)
		}
	}
	config.Conn.HandshakeTimeout, config.Conn.NotTLS = framing.HeadTimeout, h1.NotTLS
	s.sockets, err = conn.Start(config.Conn, s.newLoopHandler, listeners...)
	if err != nil {
		return err
	}
	private.Set(s, private.Get(s.sockets))
	if answers.Uploads != nil && !private.Get(&config).Trial {
		answers.Uploads.StartSweeping(answers.Sites)
	}
	return nil
}

// Info returns the settings in force.
func (s *Server) Info() conn.Info { return s.sockets.Info() }

// Stats returns what the server holds.
func (s *Server) Stats() conn.Stats { return s.sockets.Stats() }

// Shutdown stops listening, closes idle connections, and finishes the requests
// under way. If ctx ends first, it cuts those that are left and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.handler.Drain()
	err := s.sockets.Shutdown(ctx)
	s.release.Do(s.close)
	return err
}

func (s *Server) close() {
	defer s.flushLog()
	if s.settings == nil {
		return
	}
	answers := &s.settings.answers
	if answers.Digests != nil {
		answers.Digests.Close()
	}
	if answers.Uploads != nil {
		answers.Uploads.Close()
	}
	answers.Sites.Close()
	if answers.AccessLog != nil {
		answers.AccessLog.Close()
	}
}
