package banner

import (
	"net"
	"net/url"
)

// urls lists where clients reach a listener. A wildcard stands for the
// machine's own addresses, since nobody can connect to 0.0.0.0.
func urls(scheme string, address net.Addr, own func() []net.IP) []string {
	tcp, ok := address.(*net.TCPAddr)
	if !ok {
		return []string{"unix:" + address.String()}
	}
	format := func(ip net.IP) string {
		host := net.TCPAddr{IP: ip, Port: tcp.Port, Zone: tcp.Zone}
		return (&url.URL{Scheme: scheme, Host: host.String(), Path: "/"}).String()
	}
	if tcp.IP != nil && !tcp.IP.IsUnspecified() {
		return []string{format(tcp.IP)}
	}
	var list []string
	for _, ip := range own() {
		if ip.To4() == nil && (tcp.IP.To4() != nil || ip.IsLinkLocalUnicast()) {
			continue // The address is not bound, or needs a zone that only the client knows.
		}
		list = append(list, format(ip))
	}
	if len(list) == 0 {
		return []string{format(net.IPv4(127, 0, 0, 1))}
	}
	return list
}

// interfaceAddresses returns nothing where a sandbox forbids asking.
func interfaceAddresses() []net.IP {
	var ips []net.IP
	interfaces, _ := net.Interfaces()
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok {
				ips = append(ips, network.IP)
			}
		}
	}
	return ips
}
