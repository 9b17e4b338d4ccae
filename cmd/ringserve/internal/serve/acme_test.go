package serve

import (
	"fmt"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

func TestACMEListensOnTheUsualPortsOnlyIfNoneIsNamed(t *testing.T) {
	acme := cli.ACME{Domains: []string{"a.test"}}
	for _, test := range []struct {
		settings  Settings
		activated []wire.Role
		want      string
	}{
		{Settings{ACME: acme}, nil, "[:80] [:443] true"},
		{Settings{ACME: acme}, []wire.Role{wire.Admin}, "[:80] [:443] true"},
		{Settings{ACME: acme}, []wire.Role{wire.TLS}, "[] [] false"},
		{Settings{ACME: acme, Listening: cli.Listening{ListenTLS: []string{":8443"}}}, nil, "[] [:8443] false"},
		{Settings{}, nil, "[] [] false"},
	} {
		s := test.settings
		s.applyACMEDefaults(test.activated)
		if got := fmt.Sprint(s.Listening.Listen, s.Listening.ListenTLS, s.RedirectHTTPS); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
