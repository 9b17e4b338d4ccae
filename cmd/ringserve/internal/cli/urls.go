package cli

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/internal/siteurl"
)

// A BasePath is where a site lies in URLs. It is percent-encoded.
type BasePath string

func (b *BasePath) UnmarshalText(text []byte) error {
	if _, err := siteurl.Prefix(text); err != nil {
		return fmt.Errorf("%q is not valid: %w", text, err)
	}
	*b = BasePath(text)
	return nil
}

// A SiteFile is the path of a file from the root of a site, or is empty.
type SiteFile string

func (f *SiteFile) UnmarshalText(text []byte) (err error) {
	if len(text) > 0 {
		_, err = siteurl.FileName(string(text))
	}
	*f = SiteFile(text)
	return err
}

// Origins is the values of --cors.
type Origins []string

func (o *Origins) Decode(ctx *kong.DecodeContext) error { return appendValues(ctx, o, siteurl.Origin) }

// An ErrorPage is a file of a site, and the status that it is sent with.
type ErrorPage struct {
	status int
	path   string
}

func (p ErrorPage) String() string { return fmt.Sprint(p.status, "=", p.path) }

// ErrorPages is the values of --error-page.
type ErrorPages []ErrorPage

func (p *ErrorPages) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, p, func(text string) (ErrorPage, error) {
		number, path, found := strings.Cut(text, "=")
		status, err := strconv.Atoi(strings.TrimSpace(number))
		page := ErrorPage{status, strings.TrimSpace(path)}
		switch {
		case !found || err != nil || status < 400 || status > 599:
			return page, fmt.Errorf("%q is not STATUS=PATH with a status from 400 to 599, such as 404=/missing.html", text)
		case status == http.StatusUnauthorized:
			return page, fmt.Errorf("%q would never be sent, since a browser gets the sign-in page in place of a 401", text)
		}
		_, err = siteurl.FileName(page.path)
		return page, err
	})
}

// ByStatus returns the paths. Of two for one status, the later counts.
func (p ErrorPages) ByStatus() map[int]string {
	paths := map[int]string{}
	for _, page := range p {
		paths[page.status] = page.path
	}
	return paths
}
