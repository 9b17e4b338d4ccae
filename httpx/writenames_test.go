package httpx_test

import (
	"fmt"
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

func TestReplacingAFolderEndsTheLocksInIt(t *testing.T) {
	const exclusive = `<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope><locktype><write/></locktype></lockinfo>`
	serveUploads(t, httpx.Config{WebDAV: true}, onlyPlain, func(f *fixture) {
		// lock returns a list for the If field.
		lock := func(target string) string {
			c := f.dial()
			defer c.close()
			locked := c.exchange(head("LOCK", target, asWriter, fmt.Sprint("Content-Length: ", len(exclusive))) + exclusive)
			return "<" + target + "> (" + locked.status(200).Header.Get("Lock-Token") + ")"
		}
		for _, method := range []string{"COPY", "MOVE"} {
			to := "/up/" + method
			f.write("up/from/file", ten)
			f.write(to+"/gone", ten)
			f.ask(method, "/up/from", asWriter, "Destination: "+to, "If: "+lock(to+"/gone")).status(204)
			f.put(to+"/gone", ten, asWriter).status(201)

			// An editor saves by replacing the file that it has locked, and expects to keep the lock.
			f.ask(method, to+"/gone", asWriter, "Destination: "+to+"/file", "If: "+lock(to+"/file")).status(204)
			f.put(to+"/file", ten, asWriter).status(423)
		}
	})
}
