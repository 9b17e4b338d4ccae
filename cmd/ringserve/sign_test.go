package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/signing"
)

const linkSecret = "0123456789abcdef0123456789abcdef"

func (f *fixture) signed(path string, flags ...string) string {
	f.t.Helper()
	p := f.program(binary, "out", append([]string{"sign", path, "--secret-file", f.write("secret", linkSecret), "--expires=7d"}, flags...)...)
	return strings.TrimSuffix(p.start().expectExit(0).stdout.String(), "\n")
}

func TestSignedLinks(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const name = "/private/100% é?#.iso"
		f.write("root"+name, ten)
		args := []string{"--secret-file", f.write("root/secret", "\uFEFF"+linkSecret+"\r\n")}
		if os.Geteuid() == 0 {
			args = append(args, "--chroot", "--user=65534")
		}
		p, link := f.protecting(args...).serve(), f.signed(name)
		p.get("/secret", 403, "")
		p.fetchPrivate(403)
		p.get(link, 200, ten)
		p.dial().request(link, "Range: bytes=4-").expect(206, ten[4:])
		f.tool("curl", "-q", "-fsSI", p.url(link)).succeed()

		_, query, _ := strings.Cut(link, "?")
		p.get("/private/file?"+query, 403, "The link is incomplete, or has been altered. Ask for a new one.\n")
		listing := f.signed("/private/")
		p.get(listing, 200, "")
		p.get(listing+"&tar", 403, "")
		_, archive := p.answer(f.signed("/private/?tar"))
		expectParts(t, archive, guarded)

		replica := f.protecting("--secret-file", f.path("secret"), "--accounts", f.withAda("users.db")).serve()
		replica.get(link, 200, ten)
		expired := signing.Secret(linkSecret).Link(name, false, time.Now().Add(-time.Minute))
		replica.get(expired, 403, "The link has expired. Ask for a new one.\n")
		replica.dial().request(expired, basic("ada", adaPassword)).expect(200, ten)
	})
}

func TestSignRefusesAURL(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.program(binary, "out", "sign", "http://127.0.0.1/a", "--secret-file", f.write("secret", linkSecret)).expectError(1, "the path alone")
}
