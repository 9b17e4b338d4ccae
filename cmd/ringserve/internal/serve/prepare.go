package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/listed"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/acme"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/geoip"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

// A preparation turns settings into a service, and checks what they name on disk.
type preparation struct {
	*Settings
	networkFiles cli.NetworkFiles

	invocation  *cli.Invocation
	service     *serving.Service
	config      httpx.Config // Its paths are as the user gave them, until relocate.
	hooks       authz.Hooks
	trees       trees
	acme        *acme.Settings // Nil without --acme.
	listed      *listed.Users  // Nil without --auth and --htpasswd.
	countries   *geoip.Database
	restart     bool                  // At a restart, missing things are omitted instead of failing. See doWithout.
	previous    map[string]wire.Place // At a restart, the served places of the last process, by path.
	hungDevices []uint64

	uploadFolders []string // Their real paths, from before any chroot.
}

// Prepare implements serving.Command.
func (s *Settings) Prepare(invocation *cli.Invocation) (*serving.Service, error) {
	p, err := s.prepare(invocation, false)
	return p.service, err
}

// PrepareRestart implements serving.Restarter.
func (s *Settings) PrepareRestart(invocation *cli.Invocation, previous []wire.Place) (*serving.Service, error) {
	p, err := s.prepare(invocation, true, previous...)
	return p.service, err
}

func (s *Settings) prepare(invocation *cli.Invocation, restart bool, previous ...wire.Place) (*preparation, error) {
	s.applyACMEDefaults(invocation.Activated)
	p := &preparation{Settings: s, invocation: invocation, config: s.httpConfig(), restart: restart, previous: servedByPath(previous)}
	p.service = &serving.Service{
		Banner: banner.Banner{
			Scheme: "http", Listening: s.Listening, Limits: s.Limits, Engine: s.Engine, Sharing: cli.SharingConfig(s.Sharing, s.Transfers),
			More: fmt.Sprintf("head-timeout=%v keepalive-timeout=%v max-head=%v http2=%s",
				p.config.HeadTimeout, p.config.KeepAliveTimeout, s.Requests.MaxHead, s.http2Listeners(invocation.Activated)),
		},
		Errors: s.Errors, Process: s.Process, Proxies: s.Proxies, KeepsAccessLog: !s.Logging.Quiet, AccessLog: s.Logging.AccessLog,
		Protocols: s.protocols(), OmittedPlaces: map[int]error{}, Warnings: slices.Clone(invocation.Warnings),
	}
	s.setPagesAndURLs(&p.config)
	p.service.BasePath = p.config.BasePath
	p.trees = trees{service: p.service, real: map[string]string{}, places: map[string]int{}}
	for _, step := range []func() error{
		p.checkFlags, p.loadMediaTypes, p.loadCountries, p.loadNetworks, p.addRoot, p.addSites, p.addSymlinks, p.addACME, p.addDigests,
		p.addAccounts, p.addPrograms, p.addApplications, p.addUploads, p.checkPrefixesIfWhole, p.finish,
	} {
		if err := step(); err != nil {
			return p, err
		}
	}
	return p, nil
}

// protocols includes HTTP/1.0, since a handshake fails if the client offers none of them.
func (s *Settings) protocols() []string {
	if s.NoHTTP2 {
		return []string{"http/1.1", "http/1.0"}
	}
	return []string{"h2", "http/1.1", "http/1.0"}
}

// http2Listeners names the kinds of listener that this server has and that take HTTP/2.
func (s *Settings) http2Listeners(activated []wire.Role) string {
	hasTLS := len(s.Listening.ListenTLS) > 0 || slices.Contains(activated, wire.TLS)
	hasPlain := len(s.Listening.Listen) > 0 || slices.Contains(activated, wire.Plain) || !hasTLS
	var kinds []string
	if hasTLS && !s.NoHTTP2 {
		kinds = append(kinds, "tls")
	}
	if hasPlain && s.H2C {
		kinds = append(kinds, "plain")
	}
	return cmp.Or(strings.Join(kinds, ","), "off")
}

func (s *Settings) httpConfig() httpx.Config {
	return httpx.Config{
		Root:             s.Root,
		Routes:           map[string]http.Handler{},
		VirtualHosts:     s.Files.Vhosts,
		Symlinks:         s.Files.Symlinks,
		Hidden:           s.Files.Hidden,
		NoListing:        s.Files.NoListing,
		NoArchive:        s.Files.NoArchive,
		Digests:          s.Files.Digests,
		Withhold:         s.secrets(),
		Index:            s.Files.Index,
		MaxHead:          int(s.Requests.MaxHead),
		HeadTimeout:      s.Requests.HeadTimeout,
		KeepAliveTimeout: cmp.Or(s.Requests.KeepaliveTimeout, s.Limits.IdleTimeout),
		RedirectHTTPS:    s.RedirectHTTPS,
		H2C:              s.H2C,
		LogFormat:        s.Logging.LogFormat,
	}
}

func (p *preparation) checkFlags() error {
	switch listening := p.Listening; {
	case p.RedirectHTTPS && len(p.invocation.Activated) == 0 && (len(listening.ListenTLS) == 0 || len(listening.Listen) == 0):
		return errors.New("--redirect-https needs both kinds of address, such as --listen :80 --listen-tls :443")
	case p.H2C && p.NoHTTP2:
		return errors.New("--h2c asks for HTTP/2, and --no-http2 turns it off; leave out one of them")
	}
	if err := checkIndex(p.Files.Index); err != nil {
		return fmt.Errorf("--index: %w", err)
	}
	return nil
}

func (p *preparation) loadMediaTypes() error {
	path := p.Files.MimeTypes
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		p.config.MediaTypes, err = httpx.ReadMediaTypes(file)
	}
	if err != nil {
		p.config.MediaTypes = nil
		err = fmt.Errorf("--mime-types: cannot read %s: %w; %s", path, cli.Cause(err), remedy(err, `a file of lines such as "text/plain txt log"`))
		return p.doWithoutFile(path, err, "only the built-in media types are known")
	}
	p.service.Stamps = append(p.service.Stamps, fmt.Sprint(p.config.MediaTypes))
	return nil
}

// addRoot adds the root and its mounts. If there are sites, the root has no default, since that would
// serve the working folder to every unknown host.
func (p *preparation) addRoot() (err error) {
	p.config.Rules, err = p.commonRules()
	if err != nil {
		return err
	}
	switch {
	case len(p.invocation.Sites) == 0:
		p.config.Root = cmp.Or(p.Root, ".")
	case p.Root != "":
	case p.Files.Vhosts:
		return errors.New("--vhosts needs a root, beside the sites; set one")
	case len(p.Files.Mount) > 0:
		return errors.New("--mount belongs to the root, and there are only sites; set a root, or move it into a [[site]]")
	default:
		return nil
	}
	as := ""
	if p.Files.Vhosts {
		as = ", a folder for each host"
	}
	if err := p.addTree(p.config.Root, as, !p.Files.Vhosts); err != nil {
		return p.invocation.Blame("root", err)
	}
	p.config.Mounts, err = p.addMounts(p.Files.Mount, "")
	if err != nil {
		return fmt.Errorf("--mount: %w", err)
	}
	return nil
}

func (p *preparation) addMounts(mounts cli.Mounts, host string) (map[string]string, error) {
	for _, mount := range mounts {
		if err := p.addTree(mount.Dir, " as "+host+mount.Prefix+"/", false); err != nil {
			return nil, err
		}
	}
	return mountsByPrefix(mounts), nil
}

func mountsByPrefix(mounts cli.Mounts) map[string]string {
	dirs := map[string]string{}
	for _, mount := range mounts {
		dirs[mount.Prefix] = mount.Dir
	}
	return dirs
}

// finish checks the whole configuration, and sets the function that starts the server.
func (p *preparation) finish() (err error) {
	p.hooks.ReceivePaths = p.stampProtected
	private.Set(&p.config, p.hooks)
	if err := p.config.Check(); err != nil {
		return err
	}
	if err := p.openUploadFolders(); err != nil {
		return err
	}
	if p.Chroot {
		p.service.Sandbox.Jail, err = p.trees.jail()
		if err != nil {
			return err
		}
	}
	p.relocate(p.service.Sandbox.Jail)
	p.relocateLinkTargets(p.service.Sandbox.Jail)
	p.service.Start = func(sockets conn.Config, accessLog io.Writer, listeners []*conn.Listener) (serving.Server, control.Server, error) {
		if p.restart {
			p.omitUnreachable()
		}
		config := p.config
		private.Set(&config, p.hooks)
		config.Conn, config.AccessLog = sockets, accessLog
		p.attachSiteLogs(config.Sites)
		server, err := httpx.Start(config, listeners...)
		if err != nil {
			return nil, nil, err
		}
		return server, private.Get(server), nil
	}
	return nil
}

// backgroundLog returns a logger that never blocks, and is flushed when the process ends.
func (p *preparation) backgroundLog(log *slog.Logger) *slog.Logger {
	background, flush := asynclog.New(log)
	p.service.AtExit = append(p.service.AtExit, flush)
	return background
}

// secrets returns the files that must never be served, even if they are within a root.
func (s *Settings) secrets() []string {
	keys := s.Listening.TLSKey
	if len(keys) == 0 {
		keys = s.Listening.TLSCert
	}
	return slices.DeleteFunc(slices.Concat(keys, []string{s.Config}), func(path string) bool { return path == "" })
}
