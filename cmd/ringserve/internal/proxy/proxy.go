// Package proxy passes requests on to HTTP applications, as routes of httpx. An X-Accel-Redirect
// in a response is left for httpx to follow.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

const (
	// maxRequests is for all applications together. It is half of what httpx runs for
	// routes, so that a stalled application cannot keep users from signing in.
	maxRequests = 512

	idleConnLife   = 30 * time.Second
	maxHead        = 64 << 10
	connectTimeout = 10 * time.Second
)

// A Proxy is what the routes of all applications share. Set its exported fields before any request.
type Proxy struct {
	// Timeout limits the wait for a response's head, from the end of the request. It is the server's idle timeout.
	Timeout time.Duration

	// OwnsBasic says that Basic credentials are for this server's accounts, and not for an application.
	OwnsBasic bool

	Log *slog.Logger // It must not block.

	id       string // It marks the requests that this process has passed on.
	requests int    // The number of slots.
	slots    *slots
}

// New returns a Proxy that has no routes yet, for a process with that limit on open files.
func New(descriptorLimit int) *Proxy {
	requests := max(min(maxRequests, descriptorLimit/16), 1)
	return &Proxy{id: "ringserve-" + rand.Text(), requests: requests, slots: newSlots(requests)}
}

// Descriptors returns how many the connections to that many applications can hold.
func (p *Proxy) Descriptors(applications int) int { return p.requests + applications*p.idleConns() }

// idleConns is the limit for each application.
func (p *Proxy) idleConns() int { return max(p.requests/16, 1) }

// A route passes requests to one application.
type route struct {
	*Proxy
	name      string // For the log.
	origin    url.URL
	transport *http.Transport
}

// Handler returns the route for an application.
func (p *Proxy) Handler(application cli.Application) http.Handler {
	network, address := "tcp", net.JoinHostPort(application.Host, strconv.Itoa(int(application.Port)))
	origin := url.URL{Scheme: "http", Host: address}
	if application.TLS {
		origin.Scheme = "https"
	}
	if application.Socket != "" {
		network, address, origin.Host = "unix", application.Socket, "localhost"
	}
	// Connecting and the handshake must both fail before the client's connection is closed as idle.
	dialer := net.Dialer{Timeout: min(connectTimeout, p.Timeout/3)}
	return &route{Proxy: p, name: application.URL(), origin: origin, transport: &http.Transport{
		Proxy: nil, // HTTP_PROXY is ignored.
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, address)
		},
		TLSHandshakeTimeout:    dialer.Timeout,
		ResponseHeaderTimeout:  p.Timeout,
		MaxResponseHeaderBytes: maxHead,
		MaxIdleConnsPerHost:    p.idleConns(),
		IdleConnTimeout:        idleConnLife,
		DisableCompression:     true,
	}}
}

func (rt *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case mentions(r.Header["Upgrade"], "websocket"):
		http.Error(w, "501 Not Implemented: this server does not pass on WebSockets or other tunnels.", http.StatusNotImplemented)
		return
	case mentions(r.Header[loopField], rt.id):
		rt.Log.Error("a request has come back from an application; --proxy must not lead to this server", "application", rt.name)
		httpx.Error(w, http.StatusLoopDetected)
		return
	}
	client := clientOf(r)
	if !rt.slots.take(client) {
		rt.Log.Warn("too many requests are with applications, in all or from one client", "application", rt.name, "client", r.RemoteAddr)
		httpx.Error(w, http.StatusServiceUnavailable)
		return
	}
	defer rt.slots.release(client)
	rt.forward(w, r)
}

// mentions reports whether a field has some text, in any letter case.
func mentions(values []string, text string) bool {
	return strings.Contains(strings.ToLower(strings.Join(values, ",")), strings.ToLower(text))
}

func (rt *route) forward(w http.ResponseWriter, r *http.Request) {
	wait := &headWait{controller: http.NewResponseController(w), timeout: rt.Timeout}
	connecting := false // The transport calls GetConn and GotConn on this goroutine.
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GetConn:      func(string) { connecting = true },
		GotConn:      func(httptrace.GotConnInfo) { connecting = false },
		WroteRequest: func(httptrace.WroteRequestInfo) { wait.begin() },
	})
	// ReverseProxy aborts a response whose body breaks off only if this key is set. Otherwise the body would look whole.
	ctx = context.WithValue(ctx, http.ServerContextKey, &http.Server{})

	reverse := httputil.ReverseProxy{
		Rewrite: rt.rewrite, Transport: rt.transport, FlushInterval: -1,
		ErrorLog: slog.NewLogLogger(rt.Log.Handler(), slog.LevelError),
		ModifyResponse: func(response *http.Response) error {
			wait.end()
			return prepareResponse(w, response)
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			wait.end()
			if connecting {
				// The transport goes on connecting after the client has left, which no slot would limit. This call stops it.
				rt.transport.CloseIdleConnections()
			}
			rt.fail(w, r, err)
		},
	}
	r.Header.Del("Upgrade") // An offer such as h2c is declined by not passing it on.
	reverse.ServeHTTP(w, r.WithContext(ctx))
}

func prepareResponse(w http.ResponseWriter, response *http.Response) error {
	// The transport takes any three digits, and has passed on every interim response but 101.
	if response.StatusCode < http.StatusOK {
		return fmt.Errorf("its status is %03d, which does not answer a request", response.StatusCode)
	}
	w.Header()["Content-Type"] = nil // No type is guessed for a response without one.
	if authz.Redirects(response.StatusCode, response.Header.Get(authz.AccelRedirect)) {
		// Some applications give the file's length, and send no body.
		response.Body.Close()
		response.Body = http.NoBody
	}
	return nil
}

// fail answers a request for which the application has given no head.
func (rt *route) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusBadGateway
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		status = http.StatusGatewayTimeout
	}
	if r.Context().Err() == nil { // Otherwise the client has left.
		rt.Log.Error("an application did not answer", "application", rt.name, "path", r.URL.Path, "status", status, "error", err)
	}
	httpx.Error(w, status)
}
