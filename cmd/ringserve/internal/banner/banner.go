// Package banner formats the message that a server prints when it starts.
package banner

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/conn"
)

// Banner holds the facts that the start-up message reports.
type Banner struct {
	Serving   []string // What is served, a line each.
	Scheme    string
	Bound     []net.Addr
	Secure    []net.Addr // Those that speak TLS.
	Admin     []net.Addr
	Listening cli.Listening
	Limits    cli.Limits // The limits that the flags asked for.
	Engine    cli.Engine
	Sharing   conn.Sharing
	Info      conn.Info // The values that are in effect.
	More      string    // The protocol's own limits, as name=value pairs.

	BasePath string // It is encoded, and follows each address.

	ACMEDomains []string
	ACMEStorage string

	Confinement Confinement
	NoSyslog    bool // A log goes to syslog, but no syslog daemon listens.
}

// maxListed bounds the trees and the domains that the banner names.
const maxListed = 20

var secureSchemes = map[string]string{"http": "https", "tcp": "tls"}

// String formats the banner. The engine's line is last, so a script can read up to that line.
func (b Banner) String() string {
	lines := []string{"ringserve " + cli.Version()}
	for _, what := range b.Serving[:min(len(b.Serving), maxListed)] {
		lines = append(lines, "Serving "+what)
	}
	if more := len(b.Serving) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("Serving %d more, which ringserve check lists", more))
	}
	for i, address := range slices.Concat(b.Bound, b.Secure) {
		scheme := b.Scheme
		if i >= len(b.Bound) {
			scheme = secureSchemes[scheme]
		}
		for _, url := range urls(scheme, address, interfaceAddresses) {
			if base := strings.Trim(b.BasePath, "/"); base != "" && address.Network() == "tcp" {
				url += base + "/"
			}
			lines = append(lines, "  "+url)
		}
	}
	if len(b.ACMEDomains) > 0 {
		names := strings.Join(b.ACMEDomains[:min(len(b.ACMEDomains), maxListed)], ", ")
		if more := len(b.ACMEDomains) - maxListed; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, fmt.Sprintf("Certificates for %s are kept in %s", names, b.ACMEStorage))
	}
	for _, address := range b.Admin {
		url := urls("http", address, interfaceAddresses)[0]
		if address.Network() == "tcp" {
			url += "status"
		}
		lines = append(lines, "Status at "+url)
	}
	lines = append(lines, b.advice()...)
	lines = append(lines, b.limits())
	if sharing := b.sharing(); sharing != "" {
		lines = append(lines, sharing)
	}
	return strings.Join(append(lines, b.Confinement.line(b.Info.Engine), b.engine()), "\n")
}

func (b Banner) advice() []string {
	var lines []string
	if tcp, ok := slices.Concat(b.Bound, b.Secure)[0].(*net.TCPAddr); ok && b.Listening.IsDefault() {
		lines = append(lines, fmt.Sprintf("Only this machine can connect. To share with others, use --listen :%d", tcp.Port))
	}
	if b.NoSyslog {
		lines = append(lines, "Nothing listens on /dev/log, so log lines are dropped until syslog runs; or give --access-log and --error-log")
	}
	if b.Listening.PortIgnored() {
		lines = append(lines, "--port is ignored, because --listen replaces the default address")
	}
	if b.Info.MaxConns < b.Limits.MaxConns {
		lines = append(lines, fmt.Sprintf(
			"--max-conns is lowered from %d to %d to fit the descriptor limit; for more, raise it (ulimit -Hn, LimitNOFILE)",
			b.Limits.MaxConns, b.Info.MaxConns))
	}
	for _, flag := range b.Engine.Experiments.Unused(b.Info.Engine) {
		lines = append(lines, fmt.Sprintf("%s has no effect on the %s engine", flag, b.Info.Engine))
	}
	return lines
}

func (b Banner) limits() string {
	return fmt.Sprintf("max-conns=%d when-full=%s max-files=%d buffer-memory=%v\nidle-timeout=%v drain-timeout=%v %s",
		b.Info.MaxConns, b.Limits.WhenFull, b.Info.MaxFiles, cli.Size(b.Info.BufferMemory),
		b.Limits.IdleTimeout, b.Limits.DrainTimeout, b.More)
}

// sharing names only the limits that are set.
func (b Banner) sharing() string {
	var words []string
	add := func(set bool, format string, values ...any) {
		if set {
			words = append(words, fmt.Sprintf(format, values...))
		}
	}
	s := b.Sharing
	add(s.Rate > 0, "rate=%v/s", cli.Size(s.Rate))
	add(s.ClientRate > 0, "client-rate=%v/s", cli.Size(s.ClientRate))
	add(s.ClientConns > 0, "client-conns=%d", s.ClientConns)
	add(s.Quota > 0, "client-quota=%v/%v", cli.Size(s.Quota), s.QuotaPeriod)
	add(s.Slots > 0, "slots=%d", s.Slots)
	add(s.MaxSegments > 0, "max-segments=%d ban-time=%v", s.MaxSegments, s.BanTime)
	add(s.ClientRequests > 0, "client-requests=%d/%v", s.ClientRequests, s.RequestPeriod)
	add(s.FileRepeats > 0, "file-repeats=%d/%v", s.FileRepeats, s.RepeatPeriod)
	add(s.NetworkV4 > 0, "network-prefix=%d,%d", s.NetworkV4, s.NetworkV6)
	add(len(words) > 0, "client-prefix=%d,%d", s.PrefixV4, s.PrefixV6)
	add(len(s.Allow) > 0, "allow=%s", networksText(s.Allow))
	add(len(s.Deny) > 0, "deny=%s", networksText(s.Deny))
	add(len(s.Exempt) > 0, "exempt=%s", networksText(s.Exempt))
	return strings.Join(words, " ")
}

// networksText gives only the length of a long list.
func networksText(networks []netip.Prefix) string {
	const maxShown = 16
	if len(networks) > maxShown {
		return fmt.Sprintf("[%d networks]", len(networks))
	}
	return fmt.Sprint(networks)
}

func (b Banner) engine() string {
	line := fmt.Sprintf("engine=%s loops=%d", b.Info.Engine, b.Info.Loops)
	if b.Info.Engine == conn.Uring {
		line += fmt.Sprintf(" registered-memory=%v ring-features=%s",
			cli.Size(b.Info.RegisteredMemory), cmp.Or(strings.Join(b.Info.RingFeatures, ","), "none"))
	} else {
		line += " epoll-trigger=" + b.Engine.Experiments.EpollTrigger
	}
	if len(b.Info.IOFeatures) > 0 {
		line += " io-features=" + strings.Join(b.Info.IOFeatures, ",")
	}
	if b.Info.Fallback != "" {
		line += " (" + b.Info.Fallback + ")"
	}
	return line
}
