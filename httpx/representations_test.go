package httpx_test

import (
	"testing"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

func TestAPrecompressedFileMayHaveACoarserTime(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const second = 1_700_000_000
		f.writeEncodings("a.js")
		f.touch("a.js", time.Unix(second, 123_456_789))
		for compressedAt, want := range map[time.Time]string{
			time.Unix(second, 0):             "gzip", // brotli and pigz copy the time like this.
			time.Unix(second, 123_000_000):   "gzip",
			time.Unix(second, 123_456_000):   "gzip", // utimes sets the time like this.
			time.Unix(second, 123_456_700):   "gzip", // NTFS stores the time like this.
			time.Unix(second, 123_456_789):   "gzip",
			time.Unix(second, 123_456_788):   "none",
			time.Unix(second, 122_000_000):   "none",
			time.Unix(second-1, 0):           "none",
			time.Unix(second-1, 999_999_999): "none",
		} {
			f.touch("a.js.gz", compressedAt)
			if got := f.get("/a.js", "Accept-Encoding: gzip").body; got != want {
				t.Errorf("with a.js.gz from %v, got %q", compressedAt, got)
			}
		}
	})
}

func TestCompressedSVGHasItsEncoding(t *testing.T) {
	// Debian's mime.types names svgz, and must not undo the encoding.
	for name, types := range map[string]map[string]string{"built-in": nil, "added": {"svgz": "image/svg+xml"}} {
		t.Run(name, func(t *testing.T) {
			serve(t, httpx.Config{MediaTypes: types}, func(t *testing.T, f *fixture) {
				f.writeEncodings("a.SVGZ")
				for _, accept := range []string{"Accept-Encoding: br, gzip", "Accept-Encoding: identity"} {
					f.get("/a.SVGZ", accept).is(200, "none").has("Content-Type", "image/svg+xml").has("Content-Encoding", "gzip")
				}
			})
		})
	}
}

func TestMarkupDeclaresItsOwnCharset(t *testing.T) {
	types := map[string]string{"xml": "text/xml", "xsl": "text/xsl", "smil": "text/x-smil+xml", "shtml": "text/html; charset=utf-8"}
	serve(t, httpx.Config{MediaTypes: types}, func(t *testing.T, f *fixture) {
		for name, want := range map[string]string{
			"a.html": "text/html", "a.xhtml": "application/xhtml+xml", "a.xml": "text/xml", "a.xsl": "text/xsl",
			"a.smil": "text/x-smil+xml", "a.shtml": "text/html; charset=utf-8",
		} {
			f.writeEncodings(name)
			f.get("/"+name, "Accept-Encoding: gzip").is(200, "gzip").has("Content-Type", want)
		}
	})
}

func TestWellKnownTextFilesAreShown(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, name := range []string{
			"README", "d/Readme", "README.Debian", "LICENSE-MIT", "COPYING.LESSER", "ChangeLog", "Makefile", "SHA256SUMS", "md5sums",
			"Fedora-41-x86_64-CHECKSUM", "Release", "InRelease", "a.yaml", "a.yml", "a.toml",
		} {
			f.write(name, "")
			f.get("/"+name).has("Content-Type", "text/plain; charset=utf-8")
		}
		for name, want := range map[string]string{
			"README.pdf": "application/pdf", "Release.gpg": "application/octet-stream", "license.dat": "application/octet-stream",
			"README/program": "application/octet-stream", "prerelease": "application/octet-stream",
		} {
			f.write("other/"+name, "")
			f.get("/other/"+name).has("Content-Type", want)
		}
		// In a package mirror, Packages.gz is a download of its own.
		f.writeEncodings("Packages")
		f.get("/Packages", "Accept-Encoding: gzip").is(200, "none").mentions("Content-Type", "text/plain")
	})
}
