package acme

import (
	"strings"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

func TestPrivateNamesNeedAnotherAuthority(t *testing.T) {
	for _, name := range []string{"localhost", "nas", "nas.local", "files.home.arpa"} {
		_, err := NewSettings(cli.ACME{Domains: []string{name}, Storage: "acme"}, cli.Process{})
		if err == nil || !strings.Contains(err.Error(), "--acme-directory") {
			t.Errorf("%s: %v", name, err)
		}
		_, err = NewSettings(cli.ACME{Domains: []string{name}, Storage: "acme", Directory: "https://authority.test/dir"}, cli.Process{})
		must(t, err)
	}
}

func TestStorageIsInSystemdsStateFolder(t *testing.T) {
	t.Setenv("STATE_DIRECTORY", "/var/lib/one:/var/lib/two")
	if got := defaultStorage(); got != "/var/lib/one/acme" {
		t.Errorf("got %s", got)
	}
}
