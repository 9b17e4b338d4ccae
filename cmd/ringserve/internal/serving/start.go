package serving

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/admin"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/banner"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/certs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/footprint"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

func (p *process) prepare(request wire.PrepareRequest) (plan wire.Plan, err error) {
	returnToFolder(request.Folder)
	p.invocation, err = p.readConfig(request)
	if err != nil {
		return plan, err
	}
	p.invocation.Activated, p.invocation.Renewal = request.Activated, request.Renewal
	command, serves := p.invocation.Command().(Command)
	if !serves {
		return plan, errors.New("the command line no longer names a server")
	}
	p.restarted = p.isRestart(request)
	if restarter, ok := command.(Restarter); ok && p.restarted {
		p.service, err = restarter.PrepareRestart(p.invocation, request.Places)
	} else {
		p.service, err = command.Prepare(p.invocation)
	}
	if err == nil {
		err = p.service.checkCommonFlags(request.Activated)
	}
	if err != nil {
		return plan, p.invocation.Locate(err)
	}
	if p.restarted {
		// Start may yet leave something out, so the next reload must not keep this process.
		p.service.Stamps = append(p.service.Stamps, "restarted")
	}
	if !request.KeepsFrequencies {
		// Only a new process can then change these two limits.
		p.ownLimits = new(control.Sharing(p.service.Sharing).Limits())
		p.service.Stamps = append(p.service.Stamps, fmt.Sprint(p.ownLimits.ClientRequests, p.ownLimits.FileRepeats))
	}
	return p.service.plan(p.invocation), nil
}

// completeLimits restores what an old supervisor has dropped from the limits.
func (p *process) completeLimits(limits control.Limits) control.Limits {
	if own := p.ownLimits; own != nil {
		limits.ClientRequests, limits.FileRepeats = own.ClientRequests, own.FileRepeats
	}
	return limits
}

// readConfig parses the configuration. On a reload, a file that is momentarily empty, or a pipe that
// has been read already, must not fall back to the defaults, which serve the current folder to everyone.
func (p *process) readConfig(request wire.PrepareRequest) (*cli.Invocation, error) {
	if request.Config != nil || request.Previous == nil {
		return p.parse(request.Config)
	}
	before, err := p.parse(request.Previous)
	if err != nil {
		return p.parse(nil) // The previous text has keys that this release does not accept.
	}
	if info, err := os.Stat(before.ConfigPath()); err == nil && !info.Mode().IsRegular() {
		return before, nil
	}
	now, err := p.parse(nil)
	switch {
	case err != nil:
		return nil, err
	case before.NamesRoot() && !now.NamesRoot():
		return nil, fmt.Errorf("%s no longer names a root or a site, or is empty", before.ConfigPath())
	case !before.FileIsEmpty() && now.FileIsEmpty():
		return nil, fmt.Errorf("%s no longer holds any setting; if that is meant, restart the server", before.ConfigPath())
	}
	return now, nil
}

func (p *process) start(request wire.StartRequest) (wire.Banner, error) {
	program := footprint.Find()
	if err := p.startServer(request); err != nil {
		return "", p.invocation.Locate(err)
	}
	p.logOmissions()
	close(p.started)
	defer program.Trim()
	return wire.Banner(p.service.String()), nil
}

func (p *process) startServer(request wire.StartRequest) error {
	s := p.service
	if len(request.FDs) != len(request.Roles) {
		return errors.New("the limit on open files is too low for the listeners: raise it with ulimit -n")
	}
	accessLog, err := p.openLogs()
	if err != nil {
		return err
	}
	for _, warning := range s.firstWarnings() {
		p.log.Warn(warning)
	}
	listeners, admins, err := p.adoptListeners(request)
	if err != nil {
		return err
	}
	limits := p.completeLimits(request.Limits) // After a crash they are as "ctl set" left them.
	s.Sharing.Rate, s.Sharing.ClientRate, s.Sharing.ClientConns, s.Sharing.Slots = limits.Rate, limits.ClientRate, limits.ClientConns, limits.Slots
	s.Sharing.ClientRequests, s.Sharing.RequestPeriod = limits.ClientRequests.Count, limits.ClientRequests.Period
	s.Sharing.FileRepeats, s.Sharing.RepeatPeriod = limits.FileRepeats.Count, limits.FileRepeats.Period
	config := cli.ConnConfig(s.Engine, s.Limits, p.log)
	config.Sharing, config.Proxies = s.Sharing, s.Proxies.Config()
	config.KernelTLS = s.Listening.KernelTLS
	// Each loop, its two senders of files and each blocking thread get a P, and one stays idle. Otherwise
	// the runtime takes Ps from threads that are in system calls, and a loop may have to wait for one.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 3*config.Loops+s.BlockingThreads+1))

	for _, hook := range s.BeforeSandbox {
		if err := hook(p.log); err != nil {
			return err
		}
	}
	s.Sandbox.Loops = config.Loops
	abi, err := sandbox.Enter(s.Sandbox)
	if err != nil {
		return err
	}
	p.server, p.control, err = s.startConfined(config, accessLog, listeners)
	if err != nil {
		return err
	}
	s.Info = p.server.Info()
	s.Confinement = banner.Confinement{Off: s.Sandbox.Off, Landlock: abi, User: s.Process.User, Jail: s.Sandbox.Jail}
	for _, allowance := range s.Sandbox.More {
		s.Confinement.Widened = append(s.Confinement.Widened, allowance.Reason)
	}
	if !s.Sandbox.Off {
		s.Confinement.NewRings = sandbox.ForbidNewRings()
	}
	p.watchPlaces(p.accepting, p.backgroundLog)
	for _, sink := range p.substituted {
		go p.retryLog(sink)
	}
	getState := func() (wire.ServerState, error) { return call(p, wire.GetState, link.None{}) }
	p.admin = admin.New(admins, func() { p.control.Counters() }, p.freshProblems, getState, p.log)
	return nil
}

func (p *process) adoptListeners(request wire.StartRequest) (listeners []*conn.Listener, admins []net.Listener, err error) {
	s := p.service
	p.kept = request.Kept
	secure, err := p.loadTLS()
	if err != nil {
		return nil, nil, err
	}
	for i, fd := range request.FDs {
		if request.Roles[i] == wire.Admin {
			file := os.NewFile(uintptr(fd), "admin")
			listener, err := net.FileListener(file)
			_ = file.Close()
			if err != nil {
				return nil, nil, err
			}
			admins, s.Admin = append(admins, listener), append(s.Admin, listener.Addr())
			continue
		}
		config, addresses := secure, &s.Secure
		if request.Roles[i] != wire.TLS {
			config, addresses = nil, &s.Bound
		}
		listener, err := conn.Adopt(fd, config)
		if err != nil {
			return nil, nil, err
		}
		private.Set(listener, connapi.Listening{Postponed: true})
		listeners, *addresses = append(listeners, listener), append(*addresses, listener.Addr())
		if tcp, ok := listener.Addr().(*net.TCPAddr); ok && s.Engine.Experiments.Accept == "reuseport" {
			s.Sandbox.More = append(s.Sandbox.More, sandbox.Port("--accept reuseport widens it to binding its ports", tcp.Port))
		}
	}
	return listeners, admins, nil
}

func (p *process) loadTLS() (_ *tls.Config, err error) {
	protocols := p.service.Protocols
	if manager := p.service.ACME; manager != nil {
		config := certs.Config(manager.Certificate, protocols)
		config.GetConfigForClient = manager.AnswerTLS
		return config, nil
	}
	flags := p.service.Listening
	if len(flags.TLSCert) == 0 {
		return nil, nil
	}
	p.certs, err = certs.Load(flags.TLSCert, flags.TLSKey, p, p.backgroundLog)
	if err != nil {
		return nil, err
	}
	return certs.Config(p.certs.Certificate, protocols), nil
}
