package cli

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// Addresses is a repeatable flag of addresses to listen on.
type Addresses []string

// Decode implements kong.MapperValue.
func (a *Addresses) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, a, parseAddress)
}

func parseAddress(text string) (string, error) {
	if path, ok := strings.CutPrefix(text, "unix:"); ok && path != "" {
		return text, nil
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil || strings.ContainsAny(host, "/, ") {
		return "", fmt.Errorf("%q is not an address; use HOST:PORT, :PORT, [::1]:PORT or unix:PATH", text)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q has no valid port; use 0 to 65535", text)
	}
	return text, nil
}

// Paths is a repeatable flag of files.
type Paths []string

// Decode splits a variable only before a file that exists, since a name may hold a comma.
func (p *Paths) Decode(ctx *kong.DecodeContext) error {
	paths, err := popTexts(ctx, func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
	*p = append(*p, paths...)
	return err
}
