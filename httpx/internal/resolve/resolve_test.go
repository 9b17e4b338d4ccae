package resolve

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
)

type result struct {
	name   string
	folder bool
	status int
}

func resolve(encoded string) result {
	name, folder, status := Path([]byte("stale"), []byte(encoded))
	return result{string(name), folder, status}
}

var paths = map[string]result{
	"/": {folder: true}, "//": {folder: true}, "/.": {folder: true},
	"/a/b": {name: "a/b"}, "/a/b/": {name: "a/b", folder: true}, "/a/.": {name: "a", folder: true},
	"//a": {name: "a"}, "/repo/./Release": {name: "repo/Release"}, "/a/%2e/": {name: "a", folder: true},
	"/a+b": {name: "a+b"}, "/100%25.txt": {name: "100%.txt"}, "/q%3fx": {name: "q?x"}, "/c:d": {name: "c:d"},
	"/%D1%8F": {name: "я"}, "/%FF\xfe": {name: "\xff\xfe"}, "/e%CC%81": {name: "e\u0301"}, "/a%0Ab": {name: "a\nb"},
	"/a%2Fb": {name: "a/b"}, "/%2Fetc": {name: "etc"}, "/%252e%252e": {name: "%2e%2e"}, `/..\a`: {name: `..\a`},
	"/...": {name: "..."}, "/a..": {name: "a.."}, "/.git/x": {name: ".git/x"},

	"": {status: 400}, "a": {status: 400}, "*": {status: 400}, "%2Fa": {status: 400}, "/%zz": {status: 400},
	"/%": {status: 400}, "/%4": {status: 400}, "/%4g": {status: 400}, "/%00": {status: 400}, "/\x00": {status: 400},
	"/../%zz": {status: 400},

	"/..": {status: 403}, "/a/../b": {status: 403}, "/%2e%2E/a": {status: 403}, "/a/.%2e": {status: 403},
	"/a%2f..%2fb": {status: 403},
}

func TestPath(t *testing.T) {
	for encoded, want := range paths {
		if got := resolve(encoded); got != want {
			t.Errorf("%q: got %+v, want %+v", encoded, got, want)
		}
	}
}

func TestHidden(t *testing.T) {
	for name, want := range map[string]bool{
		"": false, "a.b/c.": false, ".well-known": false, ".well-known/acme-challenge/x": false,
		".git": true, "a/.git/b": true, "...": true, ".well-known/.x": true, "a/.well-known": true, ".well-known2": true,
	} {
		if Hidden([]byte(name)) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}

func TestLocation(t *testing.T) {
	for _, c := range []struct {
		name   string
		folder bool
		query  string // It includes the question mark.
		want   string
	}{
		{"", true, "", "/"},
		{"big.iso", false, "?", "/big.iso?"},
		{"pub", true, "?a=b", "/pub/?a=b"},
		{"//host", true, "", "/host/"},
		{`\host`, true, "", "/%5Chost/"},
		{"c:d/a b+%~\r\n\xff", true, "", "/c%3Ad/a%20b%2B%25~%0D%0A%FF/"},
		{"a", true, "?x[]=%20&y=\r\n #\xff", "/a/?x[]=%20&y=%0D%0A%20%23%FF"},
	} {
		query, hasQuery := strings.CutPrefix(c.query, "?")
		if got := AppendLocation([]byte(">"), []byte(c.name), c.folder, []byte(query), hasQuery); string(got) != ">"+c.want {
			t.Errorf("got %q, want %q", got[1:], c.want)
		}
	}
}

// oracle resolves a path with net/url and path.Clean, except that it refuses "..".
func oracle(encoded string) result {
	decoded, err := url.PathUnescape(encoded)
	switch {
	case err != nil || !strings.HasPrefix(encoded, "/") || strings.Contains(decoded, "\x00"):
		return result{status: 400}
	case slices.Contains(strings.Split(decoded, "/"), ".."):
		return result{status: 403}
	}
	return result{name: path.Clean(decoded)[1:], folder: strings.HasSuffix(decoded, "/") || strings.HasSuffix(decoded, "/.")}
}

func FuzzPath(f *testing.F) {
	for encoded := range paths {
		f.Add(encoded, "a=b")
	}
	f.Add("/.well-known/a", "\r\n")
	f.Fuzz(func(t *testing.T, encoded, query string) {
		got := resolve(encoded)
		if want := oracle(encoded); got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if got.status != 0 {
			return
		}
		beneath := strings.TrimPrefix("/"+got.name+"/", "/.well-known/")
		if want := strings.Contains("/"+beneath, "/."); Hidden([]byte(got.name)) != want {
			t.Fatalf("%q: hidden should be %t", got.name, want)
		}
		location := string(AppendLocation(nil, []byte(got.name), got.folder, []byte(query), true))
		u, err := url.Parse(location)
		if err != nil || u.Host != "" || u.Fragment != "" || strings.ContainsFunc(location, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("unsafe location %q: %v", location, err)
		}
		if again := resolve(u.EscapedPath()); again != got {
			t.Fatalf("%q leads to %+v, not %+v", location, again, got)
		}
	})
}

func TestNoAllocation(t *testing.T) {
	buffer, location := make([]byte, 64), make([]byte, 0, 64)
	for _, encoded := range [][]byte{[]byte("/a/b.txt"), []byte("//a%20b/./c/")} {
		if n := testing.AllocsPerRun(10, func() {
			name, folder, _ := Path(buffer, encoded)
			Hidden(name)
			AppendLocation(location, name, folder, nil, false)
		}); n != 0 {
			t.Errorf("%s: %v allocations", encoded, n)
		}
	}
}

func BenchmarkPath(b *testing.B) {
	buffer, encoded := make([]byte, 64), []byte("/assets/app.min.js")
	for b.Loop() {
		name, _, _ := Path(buffer, encoded)
		Hidden(name)
	}
}
