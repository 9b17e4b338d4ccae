package respond

import (
	"bytes"
	"net/http"
	"net/netip"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/internal/authz"
)

// identify determines the client's address. Each proxy adds its peer to the end of X-Forwarded-For,
// and a client can write what it likes before that. So the client is the last address that is not
// itself a trusted proxy's.
func (x *Exchange) identify() {
	x.view.Client = x.peer.RemoteAddr().Addr()
	if !x.service.TrustsProxy(x.view.Client) {
		return
	}
	var client netip.Addr
	for name, value := range x.request.Fields() {
		if !parse.EqualFold(name, "x-forwarded-for") {
			continue
		}
		for hop := range bytes.SplitSeq(value, []byte(",")) {
			hop = bytes.TrimSpace(hop)
			if len(hop) == 0 {
				continue
			}
			// An entry that is not an address, such as "unknown", makes everything before it
			// untrusted.
			if address := parseHop(string(hop)); !client.IsValid() || !address.IsValid() || !x.service.TrustsProxy(address) {
				client = address
			}
		}
	}
	if client.IsValid() {
		x.view.Client = client
	}
	x.peer.SetClient(x.view.Client)
}

// withForwardedHost tells a handler which host the client asked a trusted proxy for.
func (x *Exchange) withForwardedHost(handler http.Handler) http.Handler {
	if !x.service.TrustsProxy(x.peer.RemoteAddr().Addr()) {
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Each proxy adds the Host that it received, so the first is the browser's.
		host, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Host"), ",")
		handler.ServeHTTP(w, authz.WithForwardedHost(r, strings.TrimSpace(host)))
	})
}

// parseHop allows brackets and a port, which some balancers add.
func parseHop(text string) netip.Addr {
	address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
