package httpx_test

import (
	"testing"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

// writeEncodings gives each variant its coding's name as content. All have one
// size and one mtime, so that only the coding can tell their tags apart.
func (f *fixture) writeEncodings(name string) {
	for suffix, content := range map[string]string{"": "none", ".br": "br  ", ".zst": "zstd", ".gz": "gzip"} {
		f.write(name+suffix, content)
		f.touch(name+suffix, modified)
	}
}

func TestPrecompressedFilesFollowWeights(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.writeEncodings("a.js")
		contents := map[string]string{"": "none", "br": "br  ", "zstd": "zstd", "gzip": "gzip"}
		tags := make(map[string]bool)
		for accept, coding := range map[string]string{
			"":                                 "",
			"identity":                         "",
			"deflate, gzipped":                 "",
			"gzip;q=0":                         "",
			"*;q=0, identity":                  "",
			"gzip;q=0.5, identity":             "",
			"GZip":                             "gzip",
			"br":                               "br",
			"zstd":                             "zstd",
			"gzip, deflate, br":                "br",
			"br;q=0.5, gzip ; Q=0.501":         "gzip",
			"br;q=0.1, zstd;q=1.0, gzip;q=0.9": "zstd",
			"*, br;q=0, zstd;q=0.000":          "gzip",
		} {
			r := f.get("/a.js", "Accept-Encoding: "+accept).is(200, contents[coding]).
				has("Content-Encoding", coding).has("Vary", "Accept-Encoding").mentions("Content-Type", "javascript")
			tags[r.Header.Get("ETag")] = true
		}
		if len(tags) != len(contents) {
			t.Errorf("want a tag for each encoding, got %v", tags)
		}
		f.get("/a.js").is(200, "none").has("Vary", "Accept-Encoding")
		f.get("/a.js.gz", "Accept-Encoding: gzip").is(200, "gzip").has("Content-Encoding", "")

		f.writeEncodings("site/index.html")
		f.get("/site/", "Accept-Encoding: gzip").is(200, "gzip").mentions("Content-Type", "text/html")
	})
}

func TestVaryIsOnEveryStatus(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const accept = "Accept-Encoding: gzip"
		f.writeEncodings("a.js")
		tag := f.get("/a.js", accept).Header.Get("ETag")
		for field, status := range map[string]int{
			"Range: bytes=1-": 206, "If-None-Match: " + tag: 304, `If-Match: "x"`: 412, "Range: bytes=9-": 416,
		} {
			f.get("/a.js", accept, field).status(status).has("Vary", "Accept-Encoding")
		}
		f.get("/a.js", accept, "Range: bytes=1-").is(206, "zip").has("Content-Encoding", "gzip")
		f.get("/a.js", "If-None-Match: "+tag).is(200, "none")
	})
}

func TestUnsuitableVariantsAreIgnored(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const accept = "Accept-Encoding: br, gzip;q=0.5"
		f.writeEncodings("stale.js")
		f.touch("stale.js.br", modified.Add(-time.Hour))
		f.get("/stale.js", accept).is(200, "gzip")
		f.touch("stale.js", modified.Add(time.Hour))
		f.get("/stale.js", accept).is(200, "none")

		f.writeEncodings("a.png")
		f.get("/a.png", accept).is(200, "none").has("Vary", "")

		f.write("alone.js", "none")
		f.write("alone.js.br/file", "")
		f.get("/alone.js", accept).is(200, "none").has("Content-Encoding", "")

		f.write("orphan.js.gz", "gzip")
		f.get("/orphan.js", accept).status(404)
	})
}
