package main

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func (p *process) page(target string, fields ...string) (string, http.Header) {
	p.t.Helper()
	c := p.dial()
	defer c.stream.Close()
	response := c.request(target, fields...).response()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must(err)
	if response.StatusCode != http.StatusOK {
		p.t.Errorf("%s has the status %d", target, response.StatusCode)
	}
	return string(body), response.Header
}

var controlPattern = regexp.MustCompile(`id="(choose-files|new-home|sign-in-to-add)"| data-(replace) | data-changeable><td><a href="([^"]*)"`)

// controlsIn returns the page's controls for writing, and then the links of the rows that can be changed.
func controlsIn(page string) string {
	var found []string
	for _, match := range controlPattern.FindAllStringSubmatch(page, -1) {
		found = append(found, strings.Join(match[1:], ""))
	}
	return strings.Join(found, " ")
}

func TestAListingHasOnlyTheControlsThatItsClientMayUse(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for _, name := range []string{"home/ada/old", "in/old", "in/frozen/old", "in/team/old"} {
		f.write("root/"+name, ofAda)
	}
	f.must(os.Symlink("team", f.path("root/in/link")))
	f.write("secret", linkSecret)
	f.path("programs/run")
	p := f.ringserve("--config", f.write("rights.toml", writeRules)).serve()
	const asStranger = "Accept: text/html"
	for _, c := range []struct{ target, client, want string }{
		{"/", asAda, ""},
		{"/in/", asStranger, "choose-files"},
		{"/in/", asAda, "replace choose-files team/ old"},
		{"/in/link/", asAda, ""},
		{"/in/frozen/", asAda, ""},
		{"/home/", asAda, "ada/"},
		{"/home/", asBob, "new-home"},
		{"/home/ada/", asAda, "replace choose-files old"},
		{"/home/ada/", asLin, ""},
		{"/in/?search=old", asStranger, ""},
		{"/in/?search=old", asAda, "old team/old"},
	} {
		if page, _ := p.page(c.target, c.client); controlsIn(page) != c.want {
			t.Errorf("%s with %q has %q, want %q", c.target, c.client, controlsIn(page), c.want)
		}
	}
}

func TestAPublicListingDependsOnTheUserOnlyWithUploads(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/up/old", ten)
	args := []string{"--accounts", f.withAda("users.db"), "--trusted-proxy=127.0.0.1"}
	p := f.ringserve(append(args, "--upload=/up")...).serve()
	const prefix = "X-Forwarded-Prefix: /outer"

	page, header := p.page("/up/", prefix)
	expectParts(t, page, `href="/outer/.ringserve/login?next=%2fouter%2fup%2f"`)
	expectNoParts(t, page, "XMLHttpRequest", "<dialog")
	expectParts(t, header.Get("Vary"), "Authorization", "Cookie")

	page, header = p.page("/up/", prefix, basic("ada", adaPassword))
	expectParts(t, page, `data-folder="/outer/up/"`, "XMLHttpRequest", "<dialog")
	expectParts(t, header.Get("Cache-Control"), "private, no-store")
	expectParts(t, header.Get("Content-Security-Policy"), "frame-ancestors 'self'")

	page, header = f.ringserve(args...).serve().page("/up/", basic("ada", adaPassword))
	expectNoParts(t, page, "XMLHttpRequest", "<dialog", "changeable", "upload")
	if !slices.Equal(header.Values("Vary"), []string{"Accept"}) {
		t.Errorf("without uploads, a listing has Vary: %q", header.Values("Vary"))
	}
}
