package serve

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/proxy"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/files"
)

// addApplications routes the prefixes of --proxy. It comes after the accounts and the programs, whose routes it must not replace.
func (p *preparation) addApplications() error {
	if len(p.Programs.Proxy) == 0 {
		return nil
	}
	// The sign-in pages' folder is exempt from --protect, so none of it may reach an application.
	if own := path.Dir(p.config.SignInPath); p.config.SignInPath != "" && p.config.Routes[own+"/"] == nil {
		notFound := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { httpx.Error(w, http.StatusNotFound) })
		p.config.Routes[own], p.config.Routes[own+"/"] = notFound, notFound
	}
	limit, err := files.DescriptorLimit()
	if err != nil {
		return err
	}
	shared := proxy.New(limit)
	p.hooks.RouteDescriptors = shared.Descriptors(len(p.Programs.Proxy))
	shared.Timeout, shared.OwnsBasic = p.Limits.IdleTimeout, p.Accounts.hasUsers()
	for _, application := range p.Programs.Proxy {
		if err := p.addApplication(shared, application); err != nil {
			return fmt.Errorf("--proxy: %w", err)
		}
	}
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
		shared.Log = p.backgroundLog(log)
		if slices.ContainsFunc(p.Programs.Proxy, func(a cli.Application) bool { return a.TLS }) {
			_, _ = x509.SystemCertPool() // The first use reads the trusted roots, which the sandbox would refuse.
		}
		return nil
	})
	return nil
}

func (p *preparation) addApplication(shared *proxy.Proxy, application cli.Application) error {
	subtree := strings.TrimSuffix(application.Prefix, "/") + "/"
	switch {
	case p.config.SignInPath != "" && strings.HasPrefix(subtree, path.Dir(p.config.SignInPath)+"/"):
		return fmt.Errorf("%s is for the sign-in pages; choose another prefix", application.Prefix)
	case p.config.Routes[subtree] != nil:
		return fmt.Errorf("%s is already the prefix of a --proxy or --cgi; give each its own", application.Prefix)
	case slices.ContainsFunc(p.Files.Mount, func(m cli.Mount) bool { return m.Prefix == application.Prefix }):
		return fmt.Errorf("%s is also a --mount; give each its own prefix", application.Prefix)
	case p.Chroot && (application.Socket != "" || hasHostName(application)):
		return fmt.Errorf("after --chroot, %s cannot be reached; give an IP address, or leave out --chroot and rely on the sandbox", application.URL())
	}
	handler := shared.Handler(application)
	p.config.Routes[subtree], p.config.Routes[application.Prefix] = handler, handler
	p.service.Serving = append(p.service.Serving, "the application at "+application.URL()+" as "+subtree)
	p.service.Sandbox.More = append(p.service.Sandbox.More, applicationAllowance(application))
	if application.Socket != "" && !p.Process.NoSandbox {
		p.service.Follow(path.Dir(application.Socket)) // systemd makes a RuntimeDirectory again at each start.
	}
	if hasHostName(application) && !p.Process.NoSandbox {
		p.service.Follow(sandbox.ResolverFiles()...)
	}
	return nil
}

func hasHostName(application cli.Application) bool {
	_, err := netip.ParseAddr(application.Host)
	return application.Socket == "" && err != nil
}

func applicationAllowance(application cli.Application) sandbox.Allowance {
	what, rules := fmt.Sprint("connecting to port ", application.Port), []landlock.Rule{landlock.ConnectTCP(application.Port)}
	switch {
	case application.Socket != "":
		what, rules = "the sockets in "+path.Dir(application.Socket), []landlock.Rule{sandbox.SocketsBeside(application.Socket)}
	case hasHostName(application):
		what, rules = "DNS and "+what, append(rules, sandbox.DNS()...)
	}
	return sandbox.Allowance{Reason: "--proxy widens it to " + what, Rules: rules}
}
