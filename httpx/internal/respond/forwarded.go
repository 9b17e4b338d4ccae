package respond

import (
	"bytes"
	"net/netip"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// identify determines the client's address. Each proxy adds its peer to the end of X-Forwarded-For,
// and a client can write what it likes before that. So the client is the last address that is not
// itself a trusted proxy's.
func (x *Exchange) identify() {
	x.view.Client = x.peer.RemoteAddr().Addr()
	x.proxied = x.service.TrustsProxy(x.view.Client)
	if !x.proxied {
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

// parseHop allows brackets and a port, which some balancers add.
func parseHop(text string) netip.Addr {
	address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
