package main

import (
	"net/url"
	"os"
	"strings"
	"testing"
)

func TestSignedLinksAreInNoLogOrStatus(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/private/big", noise())
		link := f.signed("/private/big")
		digits := link[len(link)-64:]
		asName := "/" + url.PathEscape(link[len("/private/"):])
		f.must(os.Symlink("/etc/passwd", f.path("root/"+link[len("/private/"):])))

		for _, format := range []string{"combined", "json"} {
			p := f.controlled("--protect=/private", "--secret-file", f.path("secret"), "--admin=127.0.0.1:0", "--verbose",
				"--log-format", format, "--access-log", f.path(format+".log"), "--error-log", f.path(format+".errors"))
			download := p.dial().request(strings.Replace(link, "signature=v", "%73ignature=%76", 1))
			if status := download.response().StatusCode; status != 200 {
				t.Fatalf("a link with an encoded parameter gets %d", status)
			}
			shown := p.admin("/status.json", 200) + f.ctl("transfers") + f.ctl("status", "--json")
			download.stream.Close()

			next := "/ten?next=" + url.QueryEscape(link)
			for _, target := range []string{
				next, "/ten?next=" + url.QueryEscape(next), asName, link + " malformed",
				strings.Replace(link, "&signature", "&amp;Signature", 1), strings.Replace(link, "signature", "s", 1),
			} {
				c := p.dial()
				c.request(target, "Referer: http://test"+target, "User-Agent: "+target).response()
				c.stream.Close()
			}
			// The log cuts this field two digits before its end.
			p.dial().request("/ten", "Referer: "+strings.Repeat("x", 1026-len(link))+link).expect(200, ten)
			p.stop()

			for name, text := range map[string]string{"status": shown, "access log": f.read(format + ".log"), "error log": f.read(format + ".errors")} {
				if strings.Contains(text, digits[:16]) || !strings.Contains(text, "/big") {
					t.Errorf("with %s, want the path without its signature in the %s:\n%s", format, name, text)
				}
			}
			expectParts(t, f.read(format+".log"), "ignature=REDACTED", "%26signature%3DREDACTED")
		}
	})
}
