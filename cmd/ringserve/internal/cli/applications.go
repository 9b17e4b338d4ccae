package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// MaxSocketPath is what fits in a struct sockaddr_un.
const MaxSocketPath = 107

// An Application is an HTTP server that gets the requests under a URL prefix.
type Application struct {
	Prefix string // It is clean, so it ends with a slash only if it is "/".

	Socket string // The path of a Unix socket. If it is set, the rest is not.
	TLS    bool
	Host   string // A name or an address, without brackets.
	Port   uint16
}

// URL returns where the application listens.
func (a Application) URL() string {
	if a.Socket != "" {
		return "unix:" + a.Socket
	}
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port)))}
	if a.TLS {
		address.Scheme = "https"
	}
	return address.String()
}

func (a Application) String() string { return a.Prefix + "=" + a.URL() }

// Applications is a repeatable flag of PREFIX=URL pairs.
type Applications []Application

// Decode implements kong.MapperValue.
func (a *Applications) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, a, parseApplication)
}

func parseApplication(text string) (Application, error) {
	prefix, target, found := strings.Cut(text, "=")
	if !found {
		return Application{}, errors.New("give a prefix and a URL, as in /app=http://127.0.0.1:8000")
	}
	if err := CheckPrefix(prefix); err != nil {
		return Application{}, err
	}
	a := Application{Prefix: path.Clean(prefix)}
	if socket, isUnix := strings.CutPrefix(target, "unix:"); isUnix {
		if !strings.HasPrefix(socket, "/") || len(socket) > MaxSocketPath {
			return a, fmt.Errorf("%q needs a socket's absolute path, of at most %d bytes", target, MaxSocketPath)
		}
		a.Socket = path.Clean(socket)
		return a, nil
	}
	address, err := url.Parse(target)
	switch {
	case strings.Contains(target, "@"):
		return a, fmt.Errorf("the URL for %s has a name or a password, which would not be sent; leave that out", a.Prefix)
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "":
		return a, fmt.Errorf("%q is not an application's URL; write http://HOST:PORT, https://HOST:PORT or unix:/PATH", target)
	case address.Path != "" && address.Path != "/" || strings.ContainsAny(target, "?#"):
		return a, fmt.Errorf("%q has more than a host and a port; a request keeps its own path, so write %s://%s", target, address.Scheme, address.Host)
	}
	a.TLS, a.Host = address.Scheme == "https", address.Hostname()
	defaultPort := "80"
	if a.TLS {
		defaultPort = "443"
	}
	port, err := strconv.ParseUint(cmp.Or(address.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 {
		return a, fmt.Errorf("%q needs a port from 1 to 65535", target)
	}
	a.Port = uint16(port)
	return a, nil
}
