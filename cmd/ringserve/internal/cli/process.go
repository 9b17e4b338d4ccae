package cli

import (
	"net/netip"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/conn"
)

// Process holds the flags for running as a service.
type Process struct {
	User      string    `guard:"" placeholder:"NAME[:GROUP]" help:"Serve as this user. The ports, logs and keys are still opened as the one who started it."`
	NoSandbox bool      `help:"Do without Landlock, which limits the server to reading what it serves."`
	PIDFile   string    `name:"pid-file" placeholder:"FILE" help:"Keep the process id here. It stays the same across reloads and upgrades."`
	Daemon    bool      `help:"Go to the background once serving. Logs without a file go to syslog."`
	Syslog    bool      `help:"Send the logs that have no file to syslog."`
	Admin     Addresses `placeholder:"ADDR" sep:"none" help:"Serve /status, /status.json, /metrics, /healthz and /livez here, to anyone who can connect."`
	Control   string    `placeholder:"PATH" help:"Make a Unix socket for ringserve ctl, which only this user can use."`
}

// Proxies holds the flags that say which proxies may report a client's address.
type Proxies struct {
	TrustedProxy  Trusted `placeholder:"CIDR" sep:"none" help:"Believe X-Forwarded-For, -Host, -Proto and -Prefix from these addresses; unix means Unix sockets. Repeatable."`
	ProxyProtocol bool    `help:"Trusted proxies begin each connection with a PROXY header, version 1 or 2."`
}

func (p Proxies) Config() conn.Proxies {
	config := conn.Proxies{Protocol: p.ProxyProtocol}
	for _, proxy := range p.TrustedProxy {
		if proxy.IsValid() {
			config.Trusted = append(config.Trusted, proxy.Prefix)
		} else {
			config.Unix = true
		}
	}
	return config
}

// A proxy is a trusted network. The zero value means Unix sockets.
type proxy struct{ netip.Prefix }

func (p proxy) String() string {
	if !p.IsValid() {
		return "unix"
	}
	return p.Prefix.String()
}

// Trusted is the values of --trusted-proxy.
type Trusted []proxy

func (t *Trusted) Decode(ctx *kong.DecodeContext) error {
	return appendWords(ctx, t, func(word string) (proxy, error) {
		if strings.EqualFold(strings.TrimSuffix(word, ":"), "unix") {
			return proxy{}, nil
		}
		network, err := ParseNetwork(word)
		return proxy{network}, err
	})
}
