package httpx_test

import (
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestNoMethodWritesWhereARuleRedirects(t *testing.T) {
	rules := []httpx.Rule{{Prefix: "/up/old", Redirect: "/new"}, {Prefix: "/up/to/file", Redirect: "/ten"}}
	serveUploads(t, httpx.Config{WebDAV: true, Rules: rules}, onlyPlain, func(f *fixture) {
		f.write("up/from/file", ten)
		f.path("up/old/file")
		f.put("/up/old/file", ten, asWriter).status(301)
		f.post("/up/", "old/file", 0, asWriter).status(403)
		for _, method := range []string{"COPY", "MOVE"} {
			f.ask(method, "/up/from/file", asWriter, "Destination: /up/old/file").status(403)
			f.ask(method, "/up/from/", asWriter, "Destination: /up/to/").status(403)
		}
		f.awaitNames("up", "from", "from/file", "old")
	})
}

func TestWritesUseTheTagOfAGetForEncodedFiles(t *testing.T) {
	config := httpx.Config{WebDAV: true, Rules: []httpx.Rule{{Match: "*.packed", Encoding: "zstd"}}}
	serveUploads(t, config, onlyPlain, func(f *fixture) {
		for _, name := range []string{"a.svgz", "a.packed"} {
			target := "/up/" + name
			tagOfGet := func() string { return f.get(target).status(200).Header.Get("ETag") }
			f.post("/up/", name, 0, asWriter).status(201).has("ETag", tagOfGet())
			f.put(target, "one", asWriter, "If-None-Match: "+tagOfGet()).status(412)
			f.put(target, "two", asWriter, "If-Match: "+tagOfGet()).status(204).has("ETag", tagOfGet())
			f.put(target, "six", asWriter, "If: (["+tagOfGet()+"])").status(204)
			f.ask("DELETE", target, asWriter, "If-Match: "+tagOfGet()).status(204)
		}
	})
}

func TestAMoveKeepsPathsWithinTheLimits(t *testing.T) {
	serveUploads(t, httpx.Config{}, onlyPlain, func(f *fixture) {
		f.write("up/deep/"+strings.Repeat("d/", 62)+"file", ten)
		f.write("up/long/"+strings.Repeat(strings.Repeat("n", 249)+"/", 8)+"file", ten)
		f.write("up/latin1/\xe9", ten)
		outer := "/up/" + strings.Repeat("n", 100) + "/"
		f.ask("MKCOL", outer, asWriter).status(201)
		f.ask("MOVE", "/up/deep/", asWriter, "Destination: "+outer+"deep/").status(400).shows("64")
		f.ask("MOVE", "/up/long/", asWriter, "Destination: "+outer+"long/").status(400).shows("2048")
		f.ask("MOVE", "/up/deep/", asWriter, "Destination: /up/renamed/").status(201)
		f.ask("MOVE", "/up/latin1/", asWriter, "Destination: "+outer+"latin1/").status(201)
	})
}
