package redact

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

const digits = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"

func encodeAll(text string) string {
	var encoded strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&encoded, "%%%02x", c)
	}
	return encoded.String()
}

func TestSignatures(t *testing.T) {
	link := "/a?expires=1&signature=v1." + digits + "&tar"
	var r Redactor
	for text, want := range map[string]string{
		"GET " + link + " HTTP/1.1":                     "GET /a?expires=1&signature=REDACTED&tar HTTP/1.1",
		"GET /?signature=x HTTP/1.1":                    "GET /?signature=REDACTED HTTP/1.1",
		"?signature=a&signature=&signature=b":           "?signature=REDACTED&signature=&signature=REDACTED",
		"?%73IGNATUR%45=" + encodeAll("v2."+digits):     "?%73IGNATUR%45=REDACTED",
		"?next=" + url.QueryEscape(link):                "?next=%2Fa%3Fexpires%3D1%26signature%3DREDACTED%26tar",
		"%" + encodeAll(encodeAll("signature=x")):       "%" + encodeAll(encodeAll("signature=")) + "REDACTED",
		"?a=%&amp;signature=v1.9f86%0D%0Ad081 HTTP/1.1": "?a=%&amp;signature=REDACTED HTTP/1.1",
		"?sig=v1." + digits + "&x":                      "?sig=v1.REDACTED&x",
		"/V2%2E" + digits[:minDigits]:                   "/V2%2EREDACTED",
	} {
		if got := string(r.Signatures([]byte(text))); got != want {
			t.Errorf("%s\ngives %s\nwant  %s", text, got, want)
		}
	}
}

func TestOtherTextIsUnchanged(t *testing.T) {
	for _, text := range []string{
		"", "%", "%2", "=", "1.", "/100%25%zz?a=b", "/signature", "GET /?signature= HTTP/1.1",
		"/by-hash/SHA256/" + digits, "/?sha256=" + digits, "/app-v1." + digits[:40] + ".js", "1." + digits,
	} {
		if got := string(Signatures([]byte(text))); got != text {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

// Whatever surrounds a link, and wherever a log cuts it, too few digits are left to guess the rest.
func FuzzSignatures(f *testing.F) {
	for cut := range uint8(70) {
		f.Add("%2", "%", cut%3, cut)
	}
	f.Fuzz(func(t *testing.T, before, after string, depth, cut uint8) {
		link := "&v1." + digits[:min(int(cut), len(digits))]
		for range depth % 4 {
			link = url.QueryEscape(link)
		}
		got := string(Signatures([]byte(before + link + after)))
		if strings.Contains(got, digits[:minDigits]) && !strings.Contains(before+after, digits[:8]) {
			t.Errorf("the signature is in %q", got)
		}
	})
}
