package cli

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/net/idna"
)

// maxDomainLength leaves room for a suffix in a file's name. DNS allows 253.
const maxDomainLength = 250

// ACME holds the flags for certificates that the server gets by itself.
type ACME struct {
	Domains   Domains `name:"acme" placeholder:"DOMAIN" sep:"none" help:"Get and renew a certificate for this name, and agree to the authority's terms of service. Without an address, listen on :80 and :443 and redirect to HTTPS. Repeatable."`
	Email     string  `name:"acme-email" placeholder:"ADDRESS" help:"Where the authority may write to you."`
	Directory string  `name:"acme-directory" placeholder:"URL" unset:"Let's Encrypt" help:"The authority's ACME directory."`
	Storage   string  `name:"acme-storage" placeholder:"DIR" unset:"ringserve/acme in the user's state folder, or in /var/lib for root" help:"Where the account, certificates and keys are kept."`
}

// Domains is a repeatable flag of domain names, in lower case and in ASCII.
type Domains []string

// Decode implements kong.MapperValue.
func (d *Domains) Decode(ctx *kong.DecodeContext) error { return appendWords(ctx, d, parseDomain) }

func parseDomain(text string) (string, error) {
	profile := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))
	name, err := profile.ToASCII(strings.TrimSuffix(text, "."))
	_, notAddress := netip.ParseAddr(strings.Trim(text, "[]."))
	lastLabel := name[strings.LastIndexByte(name, '.')+1:]
	switch {
	case notAddress == nil:
		return "", fmt.Errorf("%q is an IP address; give a domain name that leads to it", text)
	case strings.Contains(text, "*"):
		return "", fmt.Errorf("%q is a wildcard, which can be proved only through DNS; list each name, or get the certificate elsewhere and give --tls-cert", text)
	case err != nil || strings.Trim(lastLabel, "0123456789") == "":
		return "", fmt.Errorf("%q is not a domain name; give one such as example.org, without a scheme, port or path", text)
	case len(name) > maxDomainLength:
		return "", fmt.Errorf("%q is longer than %d characters", text, maxDomainLength)
	}
	return name, nil
}
