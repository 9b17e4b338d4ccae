package authz

import (
	"context"
	"net/http"
	"net/url"
)

// A PublicURL is where a request's client sees the site. Each part has been validated. The zero
// value is for a site at the root of the host that the request names.
type PublicURL struct {
	// Scheme is "http" or "https", and Host may have a port. Each is empty unless a trusted proxy has sent it.
	Scheme, Host string

	// Prefix goes before every path of the site. It is encoded, and has no slash at its end.
	Prefix string

	// Proxied says that the request's peer is a trusted proxy.
	Proxied bool
}

type publicURLKey struct{}

// WithPublicURL returns a request for which PublicURLOf returns u.
func WithPublicURL(r *http.Request, u PublicURL) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), publicURLKey{}, u))
}

// PublicURLOf returns what httpx has recorded for a handler's request.
func PublicURLOf(r *http.Request) PublicURL {
	u, _ := r.Context().Value(publicURLKey{}).(PublicURL)
	return u
}

// IsHTTPS reports whether the client of r has used TLS, with this server or with a proxy.
func (u PublicURL) IsHTTPS(r *http.Request) bool {
	return u.Scheme == "https" || u.Scheme == "" && r.TLS != nil
}

// RequestURI returns the path and query that the client of r has asked for.
func (u PublicURL) RequestURI(r *http.Request) string {
	if u.Prefix == "" {
		return r.RequestURI
	}
	return u.Prefix + r.URL.RequestURI()
}

// DecodedPrefix returns Prefix without its percent-encoding.
func (u PublicURL) DecodedPrefix() string {
	decoded, _ := url.PathUnescape(u.Prefix) // It has been validated.
	return decoded
}
