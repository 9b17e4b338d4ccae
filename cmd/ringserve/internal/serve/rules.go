package serve

import (
	"errors"
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/geoip"
	"github.com/ringserve/ringserve/httpx"
)

var errNoDatabase = errors.New("countries need a database; give one with --geoip")

func (p *preparation) loadCountries() error {
	path := p.Access.GeoIP
	if path == "" {
		return nil
	}
	content, err := cli.ReadAll(path, geoip.MaxSize)
	if err == nil {
		p.countries, err = geoip.New(content)
	}
	if err != nil {
		err = fmt.Errorf("--geoip: cannot use %s: %w; %s", path, cli.Cause(err), remedy(err, "an unpacked .mmdb file of countries"))
		return p.doWithoutFile(path, err, "clients whose country would decide get 403")
	}
	p.service.Stamps = append(p.service.Stamps, fmt.Sprint(len(content), crc32.ChecksumIEEE(content)))
	return nil
}

// commonRules returns a rule made from the flags, followed by the configuration file's rules.
func (p *preparation) commonRules() ([]httpx.Rule, error) {
	flags := &cli.Rule{Prefix: "/", AllowCountry: p.Access.AllowCountry, DenyCountry: p.Access.DenyCountry, Header: p.Files.Header}
	if len(flags.AllowCountry) > 0 { // Being in either list is enough, so one rule must check both.
		flags.Allow, p.service.Sharing.Allow = p.Sharing.Allow, nil
	}
	if key := p.keyWithoutDatabase(flags); key != "" {
		return nil, fmt.Errorf("--%s: %w", key, errNoDatabase)
	}
	rules, err := p.rules(p.invocation.Rules)
	if own := p.rule(flags); own.Admits != nil || len(own.Header) > 0 {
		rules = slices.Insert(rules, 0, own)
	}
	return rules, err
}

func (p *preparation) rules(tables []*cli.Rule) (rules []httpx.Rule, err error) {
	for _, table := range tables {
		if key := p.keyWithoutDatabase(table); key != "" {
			return nil, table.Blame(key, errNoDatabase)
		}
		rules = append(rules, p.rule(table))
	}
	return rules, nil
}

func (p *preparation) keyWithoutDatabase(r *cli.Rule) string {
	switch {
	case p.Access.GeoIP == "" && len(r.AllowCountry) > 0:
		return "allow-country"
	case p.Access.GeoIP == "" && len(r.DenyCountry) > 0:
		return "deny-country"
	}
	return ""
}

func (p *preparation) rule(r *cli.Rule) httpx.Rule {
	rule := r.HTTP()
	hasAllowList, byCountry := len(r.Allow)+len(r.AllowCountry) > 0, len(r.AllowCountry)+len(r.DenyCountry) > 0
	if !hasAllowList && !byCountry && len(r.Deny) == 0 {
		return rule
	}
	if len(r.DenyCountry) > 0 {
		p.warnOfMissingIPv6()
	}
	countries := p.countries
	allowed, denied := p.networkFiles.Matcher(cli.AllowKey, r.Allow), p.networkFiles.Matcher(cli.DenyKey, r.Deny)
	rule.Admits = func(client netip.Addr) bool {
		if countries == nil && len(r.DenyCountry) > 0 {
			return false // A restart found no database, and any client could be from a refused country.
		}
		var country string
		if byCountry && countries != nil && client.IsValid() {
			country = countries.Country(client)
		}
		listed := func(covers func(netip.Addr) bool, codes cli.Countries) bool {
			return slices.Contains(codes, country) || covers(client)
		}
		return !listed(denied, r.DenyCountry) && (!hasAllowList || listed(allowed, r.AllowCountry))
	}
	return rule
}

func (p *preparation) warnOfMissingIPv6() {
	const warning = "--geoip: the database has only IPv4 addresses, so deny-country refuses no IPv6 client; use one that has both"
	if p.countries != nil && !p.countries.HasIPv6() && !slices.Contains(p.service.Warnings, warning) {
		p.service.Warnings = append(p.service.Warnings, warning)
	}
}
