package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/internal/fair"
)

// Networks is a list of address ranges, and of files that hold more.
type Networks []NetworkSource

// A NetworkSource is one network, or else the path of a file of them.
type NetworkSource struct {
	network netip.Prefix
	path    string
}

func (s NetworkSource) String() string {
	if s.path != "" {
		return "@" + s.path
	}
	return s.network.String()
}

// Decode takes a value that begins with @ as one path, since a name may hold a space.
func (n *Networks) Decode(ctx *kong.DecodeContext) error {
	texts, err := popTexts(ctx, func(string) bool { return true })
	if err != nil {
		return err
	}
	var words []string
	for _, text := range texts {
		if strings.HasPrefix(text, "@") {
			words = append(words, text)
		} else {
			words = append(words, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
		}
	}
	if len(words) == 0 {
		return errEmpty
	}
	return appendParsed(n, words, func(word string) (NetworkSource, error) {
		switch {
		case word == "@":
			return NetworkSource{}, errors.New("name a file after the @")
		case word[0] == '@' && slices.Contains(texts, word):
			return NetworkSource{path: word[1:]}, nil
		case word[0] == '@':
			return NetworkSource{}, fmt.Errorf("give %s as a value of its own", word)
		}
		network, err := ParseNetwork(word)
		return NetworkSource{network: network}, err
	})
}

// ParseNetwork parses a network or a single address. It converts ::ffff:a.b.c.d to IPv4, which is how
// clients' addresses are compared.
func ParseNetwork(word string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(word)
	if address, bad := netip.ParseAddr(word); bad == nil {
		network, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return network, fmt.Errorf("%q is not an address or a network, such as 192.0.2.0/24 or 2001:db8::/32", word)
	}
	return fair.Unmap(network), nil
}

// Countries is a list of ISO 3166 codes, in upper case.
type Countries []string

var countryPattern = regexp.MustCompile(`^[A-Z]{2}$`)

func (c *Countries) Decode(ctx *kong.DecodeContext) error {
	return appendWords(ctx, c, func(word string) (string, error) {
		switch code := strings.ToUpper(word); {
		case code == "UK":
			return "", errors.New("the United Kingdom's code is GB")
		case countryPattern.MatchString(code):
			return code, nil
		}
		return "", fmt.Errorf("%q is not a country's two letters, such as DE or US", word)
	})
}
