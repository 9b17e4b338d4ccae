package supervisor

import (
	"net"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// A binding is a socket to listen on.
type binding struct {
	wire.Address
	network string // "tcp4" or "tcp6" for a wildcard that leaves the other family to another socket. Otherwise empty.
}

// bindingsFor decides which wildcards take both IPv4 and IPv6. One does unless an address
// of the other family has its port. 0.0.0.0 and [::] in one role share one socket for
// both, so that a reload can add or drop either.
func bindingsFor(addresses []wire.Address) (bindings []binding) {
	resolved := make([]*net.TCPAddr, len(addresses))
	for i, address := range addresses {
		// Only an address whose port appears twice is resolved, so most reloads need no name lookup.
		if slices.ContainsFunc(addresses, func(other wire.Address) bool {
			return other != address && portOf(string(other.Text)) == portOf(string(address.Text))
		}) {
			resolved[i] = resolveTCP(address.Text)
		}
	}
	for i, address := range addresses {
		b, own := binding{Address: address}, resolved[i]
		if own == nil || own.Port == 0 || !own.IP.IsUnspecified() {
			bindings = append(bindings, b)
			continue
		}
		isIPv4 := own.IP.To4() != nil
		j := slices.IndexFunc(resolved, func(other *net.TCPAddr) bool {
			return other != nil && other.Port == own.Port && other.IP != nil && (other.IP.To4() != nil) != isIPv4
		})
		shared := j >= 0 && resolved[j].IP.IsUnspecified() && addresses[j].Role == address.Role
		switch {
		case shared && isIPv4:
			continue
		case shared || j < 0:
		case isIPv4:
			b.network = "tcp4"
		default:
			b.network = "tcp6"
		}
		bindings = append(bindings, b)
	}
	return bindings
}

// resolveTCP returns nil for a Unix socket, and for a name that does not resolve now.
func resolveTCP(text wire.Path) *net.TCPAddr {
	if strings.HasPrefix(string(text), "unix:") {
		return nil
	}
	address, _ := net.ResolveTCPAddr("tcp", string(text)) // The bind reports the error.
	return address
}

func isWildcard(ip net.IP) bool { return ip == nil || ip.IsUnspecified() }
