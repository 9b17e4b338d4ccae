package authz

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

var (
	errCrossSite = errors.New("the request came from another site")
	errOtherHost = errors.New("the request came from another site, or through a proxy that changes its Host; " +
		"such a proxy must be a --trusted-proxy, and send X-Forwarded-Host with the port")
)

// origins trusts no other origin.
var origins http.CrossOriginProtection

// CheckOrigin refuses a request with an unsafe method that a browser sends for another site. One with neither
// Origin nor Sec-Fetch-Site passes: no browser sent it, so no other site did.
func CheckOrigin(r *http.Request) error {
	public := *r
	public.Host = publicHost(r)
	switch {
	case origins.Check(&public) == nil:
		return nil
	case r.Header.Get("Sec-Fetch-Site") == "": // Browsers leave it out over plain HTTP, and then the hosts are compared.
		return errOtherHost
	}
	return errCrossSite
}

// publicHost returns the host and port that the client addressed, as its Origin would spell them.
func publicHost(r *http.Request) string {
	host := strings.ToLower(r.Host)
	// A forwarded host that only lacks the port of Host is the less exact of the two.
	if forwarded := strings.ToLower(PublicURLOf(r).Host); forwarded != "" && !strings.HasPrefix(host, forwarded+":") {
		host = forwarded
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil {
		return host
	}
	defaultPort := ":80"
	if origin.Scheme == "https" {
		defaultPort = ":443"
	}
	return strings.TrimSuffix(host, defaultPort)
}
