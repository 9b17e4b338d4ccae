package serve

import (
	"bytes"
	"errors"
	"net"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/geoip"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
)

func databaseOf(t *testing.T, ipVersion int) *geoip.Database {
	t.Helper()
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test", IPVersion: ipVersion, IncludeReservedNetworks: true})
	if err != nil {
		t.Fatal(err)
	}
	_, network, _ := net.ParseCIDR("192.0.2.0/24")
	insertErr := tree.Insert(network, mmdbtype.Map{"country_code": mmdbtype.String("NL")})
	var content bytes.Buffer
	_, writeErr := tree.WriteTo(&content)
	database, err := geoip.New(content.Bytes())
	if err := errors.Join(insertErr, writeErr, err); err != nil {
		t.Fatal(err)
	}
	return database
}

func TestDenyingACountryWarnsOnceIfTheDatabaseLacksIPv6(t *testing.T) {
	deny, allow := &cli.Rule{DenyCountry: cli.Countries{"NL"}}, &cli.Rule{AllowCountry: cli.Countries{"NL"}}
	for _, c := range []struct {
		rule                *cli.Rule
		ipVersion, warnings int
	}{{deny, 4, 1}, {deny, 6, 0}, {allow, 4, 0}} {
		p := &preparation{countries: databaseOf(t, c.ipVersion), service: &serving.Service{}}
		p.rule(c.rule)
		p.rule(c.rule)
		if len(p.service.Warnings) != c.warnings {
			t.Errorf("%+v with IPv%d gives %q", c.rule, c.ipVersion, p.service.Warnings)
		}
	}
}
