package proxy

import (
	"cmp"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

// loopField lists the proxies that a request has passed (RFC 8586). Via would turn off compression in some servers.
const loopField = "Cdn-Loop"

// rewrite makes the application's request. ReverseProxy has already removed the hop-by-hop fields and Forwarded.
func (rt *route) rewrite(request *httputil.ProxyRequest) {
	in, out := request.In, request.Out
	// The path stays the one that the rules were applied to. ReverseProxy drops the
	// parameters that Go cannot parse, such as those that semicolons separate.
	out.URL.Scheme, out.URL.Host, out.URL.RawQuery = rt.origin.Scheme, rt.origin.Host, in.URL.RawQuery

	trusted := authz.FromTrustedProxy(in)
	for name := range out.Header {
		// Many applications read X_Forwarded_For as X-Forwarded-For.
		if isProxyField(name) && (!trusted || strings.Contains(name, "_")) {
			delete(out.Header, name)
		}
	}
	out.Header.Del("Expect") // This server sends the "100 Continue".
	out.Header.Del("Proxy")  // Many applications would take it for HTTP_PROXY.
	out.Header.Add(loopField, rt.id)
	rt.dropCredentials(out.Header)
	describeClient(out.Header, in)
}

// isProxyField reports whether applications believe a field because they expect a proxy to have set it.
func isProxyField(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	return strings.HasPrefix(name, "x-forwarded-") || strings.HasPrefix(name, "x-accel-") || name == "x-real-ip" || name == "x-sendfile-type"
}

// dropCredentials removes what would let an application act as the user on this server.
func (p *Proxy) dropCredentials(header http.Header) {
	cookies := authz.ApplicationCookies(header)
	header.Del("Cookie")
	if cookies != "" {
		header.Set("Cookie", cookies)
	}
	if p.OwnsBasic {
		header["Authorization"] = slices.DeleteFunc(header["Authorization"], func(value string) bool {
			return strings.HasPrefix(strings.ToLower(value), "basic")
		})
	}
}

// describeClient sets the fields that say who has asked, and for which origin.
func describeClient(header http.Header, in *http.Request) {
	if client, err := netip.ParseAddrPort(in.RemoteAddr); err == nil {
		header.Set("X-Forwarded-For", client.Addr().String())
	}
	scheme := "http"
	if in.TLS != nil {
		scheme = "https"
	}
	if authz.FromTrustedProxy(in) {
		first, _, _ := strings.Cut(in.Header.Get("X-Forwarded-Proto"), ",")
		scheme = cmp.Or(strings.TrimSpace(first), scheme)
	}
	header.Set("X-Forwarded-Proto", scheme)
	header.Set("X-Forwarded-Host", cmp.Or(authz.ForwardedHost(in), in.Host))

	// Only this server names the user, since a proxy in front may pass on a client's own field.
	header.Del("X-Forwarded-User")
	if user := httpx.User(in); user != "" {
		header.Set("X-Forwarded-User", user)
	}
}
