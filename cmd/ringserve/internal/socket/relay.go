package socket

import (
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/relay"
)

// prepareRelay makes service a relay to target. A name is looked up now, since the sandbox allows no DNS.
func prepareRelay(service *serving.Service, target string) error {
	to, allowance, err := resolveTarget(target)
	if err != nil {
		return err
	}
	service.Serving = []string{"a relay to " + to.String()}
	service.Stamps = append(service.Stamps, to.String())
	service.Sandbox.More = append(service.Sandbox.More, allowance)
	service.Start = func(config conn.Config, _ io.Writer, listeners []*conn.Listener) (serving.Server, control.Server, error) {
		for _, listener := range listeners {
			if leadsTo(to, listener.Addr()) {
				return nil, nil, fmt.Errorf("the relay's target %v is its own listener", to)
			}
		}
		config.Dials = 1
		log, flush := asynclog.New(config.Log)
		service.AtExit = append(service.AtExit, flush)
		return startServer(config, func() conn.Handler { return &relay.Handler{To: to, Log: log} }, listeners)
	}
	return nil
}

func resolveTarget(target string) (net.Addr, sandbox.Allowance, error) {
	allow := func(what string, rule landlock.Rule) sandbox.Allowance {
		return sandbox.Allowance{Reason: "relay widens it to " + what, Rules: []landlock.Rule{rule}}
	}
	if path, isUnix := strings.CutPrefix(target, "unix:"); isUnix {
		if path == "" || path[0] == '@' || len(path) > cli.MaxSocketPath {
			return nil, sandbox.Allowance{}, fmt.Errorf("the relay's target %q must be a socket's path, of at most %d bytes", target, cli.MaxSocketPath)
		}
		absolute, err := filepath.Abs(path)
		return &net.UnixAddr{Net: "unix", Name: path}, allow("the sockets in its target's folder", sandbox.SocketsBeside(absolute)), err
	}
	if target == "" {
		return nil, sandbox.Allowance{}, errors.New("relay needs a target, such as 127.0.0.1:9000 or unix:/run/app.sock")
	}
	to, err := net.ResolveTCPAddr("tcp", target)
	switch {
	case err != nil:
		return nil, sandbox.Allowance{}, fmt.Errorf("the relay's target: %w", err)
	case to.IP == nil || to.Port == 0 || to.Zone != "":
		return nil, sandbox.Allowance{}, fmt.Errorf("the relay's target %q needs a host and a port, and no zone", target)
	}
	return to, allow(fmt.Sprint("connecting to port ", to.Port), landlock.ConnectTCP(uint16(to.Port))), nil
}

// leadsTo reports whether connecting to target certainly reaches listener.
func leadsTo(target, listener net.Addr) bool {
	to, toTCP := target.(*net.TCPAddr)
	own, ownTCP := listener.(*net.TCPAddr)
	if !toTCP || !ownTCP {
		return target.String() == listener.String()
	}
	return to.Port == own.Port && (to.IP.Equal(own.IP) || own.IP.IsUnspecified() && (to.IP.IsLoopback() || to.IP.IsUnspecified()))
}
