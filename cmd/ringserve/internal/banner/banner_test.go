package banner

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
)

func TestURLs(t *testing.T) {
	own := func() (ips []net.IP) {
		for _, text := range []string{"127.0.0.1", "::1", "192.0.2.7", "2001:db8::7", "fe80::7"} {
			ips = append(ips, net.ParseIP(text))
		}
		return ips
	}
	for address, want := range map[net.Addr][]string{
		&net.TCPAddr{IP: net.IPv4zero, Port: 81}: {"http://127.0.0.1:81/", "http://192.0.2.7:81/"},
		&net.TCPAddr{IP: net.IPv6zero, Port: 81}: {"http://127.0.0.1:81/", "http://[::1]:81/", "http://192.0.2.7:81/", "http://[2001:db8::7]:81/"},

		&net.TCPAddr{IP: net.ParseIP("fe80::7"), Port: 81, Zone: "eth0"}: {"http://[fe80::7%25eth0]:81/"},
		&net.UnixAddr{Name: "/run/files"}:                                {"unix:/run/files"},
	} {
		if got := urls("http", address, own); !slices.Equal(got, want) {
			t.Errorf("%v gives %q, want %q", address, got, want)
		}
	}
	unknown := func() []net.IP { return nil }
	if got := urls("http", &net.TCPAddr{Port: 81}, unknown); !slices.Equal(got, []string{"http://127.0.0.1:81/"}) {
		t.Errorf("without interfaces: %q", got)
	}
}

func TestFallbackIsExplainedOnTheLastLine(t *testing.T) {
	text := Banner{Bound: []net.Addr{&net.UnixAddr{}}, Info: conn.Info{Engine: "other", Fallback: "the reason"}}.String()
	last := text[strings.LastIndex(text, "\n")+1:]
	if !strings.HasPrefix(last, "engine=other ") || !strings.Contains(last, "the reason") {
		t.Errorf("the banner ends with %q", last)
	}
}
