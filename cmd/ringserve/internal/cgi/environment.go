package cgi

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

// environment returns the variables of RFC 3875 section 4.1, and the extensions that programs
// expect. It includes none of the server's own variables, which may hold passwords.
func (x *exchange) environment(length int64) []string {
	r, s := x.r, x.script
	public := authz.PublicURLOf(r)
	scheme, port := "http", "80"
	if public.IsHTTPS(r) {
		scheme, port = "https", "443"
	}
	host, address := "localhost", ""
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		address, host = local.IP.String(), local.String()
		if public.Host == "" && public.Scheme == "" {
			port = strconv.Itoa(local.Port)
		}
	}
	addressed := &url.URL{Host: cmp.Or(public.Host, r.Host, host)}
	if public.Host != "" || public.Scheme != "" {
		port = cmp.Or(addressed.Port(), port) // The client has reached the proxy's port.
	}
	name := addressed.Hostname()
	if strings.Contains(name, ":") {
		name = "[" + name + "]"
	}
	client, clientPort := "unix:", ""
	if remote, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		client = remote.Addr().String()
		if remote.Port() != 0 {
			clientPort = strconv.Itoa(int(remote.Port()))
		}
	}

	env := []string{"QUERY_STRING=" + r.URL.RawQuery} // It is set even if it is empty.
	set := func(name, value string) {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	set("PATH", "/usr/local/bin:/usr/bin:/bin")
	set("TMPDIR", x.temp)
	set("GATEWAY_INTERFACE", "CGI/1.1")
	set("SERVER_SOFTWARE", x.config.Software)
	set("SERVER_PROTOCOL", r.Proto)
	set("SERVER_NAME", name)
	set("SERVER_ADDR", address)
	set("SERVER_PORT", port)
	set("REMOTE_ADDR", client)
	set("REMOTE_HOST", client)
	set("REMOTE_PORT", clientPort)
	set("REQUEST_METHOD", r.Method)
	set("REQUEST_SCHEME", scheme)
	set("REQUEST_URI", public.RequestURI(r))
	set("SCRIPT_NAME", public.DecodedPrefix()+s.name)
	set("SCRIPT_FILENAME", s.file)
	set("PATH_INFO", s.pathInfo)
	set("DOCUMENT_ROOT", x.config.Documents)
	set("CONTENT_TYPE", r.Header.Get("Content-Type"))
	set("HTTP_HOST", cmp.Or(public.Host, r.Host))
	set("HTTP_COOKIE", authz.ApplicationCookies(r.Header))
	if s.pathInfo != "" && x.config.Documents != "" {
		set("PATH_TRANSLATED", strings.TrimSuffix(x.config.Documents, "/")+s.pathInfo)
	}
	if r.ContentLength != 0 || r.Header.Get("Content-Length") != "" {
		set("CONTENT_LENGTH", strconv.FormatInt(length, 10))
	}
	if public.IsHTTPS(r) {
		set("HTTPS", "on")
	}
	if user := httpx.User(r); user != "" {
		set("REMOTE_USER", user)
		set("AUTH_TYPE", authType(r, user))
	}
	return appendFields(env, r.Header)
}

func authType(r *http.Request, user string) string {
	if name, _, ok := r.BasicAuth(); ok && strings.EqualFold(name, user) {
		return "Basic"
	}
	return "Ringserve" // No standard scheme describes a session or a signed link.
}

func appendFields(env []string, header http.Header) []string {
	header = header.Clone()
	// Fields that Connection names are kept, or a client could remove a field that a proxy has added.
	delete(header, "Connection")
	dropHopByHop(header)
	// Many programs would use HTTP_PROXY as their outgoing proxy.
	for _, name := range []string{"Authorization", "Proxy", "Cookie", "Content-Length", "Content-Type", "Expect"} {
		delete(header, name)
	}
	for name, values := range header {
		// Names with other characters are dropped, since X_User would set the same variable as a proxy's X-User.
		name = strings.ToUpper(name)
		if strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") == "" {
			env = append(env, "HTTP_"+strings.ReplaceAll(name, "-", "_")+"="+strings.Join(values, ", "))
		}
	}
	return env
}
