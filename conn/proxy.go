package conn

import (
	"net/netip"

	"github.com/ringserve/ringserve/conn/internal/proxyproto"
	"github.com/ringserve/ringserve/internal/fair"
)

// maxProxyHeader leaves room for the extensions that clouds and TLS proxies add.
const maxProxyHeader = 4 << 10

// Proxies says which peers are trusted to report a client's address.
type Proxies struct {
	Trusted []netip.Prefix
	Unix    bool // Every peer on a Unix socket is trusted too.

	// Protocol requires each connection from a trusted proxy to begin with a PROXY
	// header, version 1 or 2. From anyone else that is ordinary input.
	Protocol bool
}

// Trusts reports whether address is a trusted proxy's. One that is not valid
// stands for a Unix socket.
func (p *Proxies) Trusts(address netip.Addr) bool {
	if !address.IsValid() {
		return p.Unix
	}
	return fair.Networks(p.Trusted).Contains(address)
}

// SetClient is for a protocol in which a proxy names the client of each request. Sharing counts the
// connection under that address, in place of RemoteAddr. With an address that is not valid, the
// connection counts as a separate client.
func (c *Conn) SetClient(address netip.Addr) {
	address = address.Unmap()
	if address != c.seat.Address() && c.phase == active {
		c.out.endClaim()
		c.unadmittedLink.Leave()
		c.seat.Leave()
		c.seat.Take(address)
	}
}

// readProxyHeader is called in place of the handler, and reports whether the header has been read.
func (c *Conn) readProxyHeader() bool {
	server, input := c.loop.server, c.Input()
	client, length, err := proxyproto.Parse(input, min(maxProxyHeader, server.config.MaxInput))
	if err != nil {
		server.log.Warn("closed a connection from a trusted proxy", "proxy", c.peer, "error", err)
	}
	if length == 0 {
		if err != nil || c.Expired() || c.InputEnded() || c.Draining() && len(input) == 0 {
			c.end()
		}
		return false
	}
	c.Consume(length)
	c.awaitsProxy = false
	if client.IsValid() {
		c.peer = client
	}
	if c.tls == nil {
		c.SetDeadline(0)
	}
	c.SetClient(c.peer.Addr())
	c.loop.unadmitted.addIfRefused(c)
	return true
}
