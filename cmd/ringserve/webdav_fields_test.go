package main

import "testing"

func TestUnlockMeetsItsConditions(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.serveWebDAV()
		held, token := p.lock("/up/f", 201, asAda)
		p.dav("UNLOCK", "/up/f", "", 412, asAda, token, `If: (["other"])`)
		p.dav("UNLOCK", "/up/f", "", 412, asAda, token, `If-Match: "other"`)
		p.dav("UNLOCK", "/up/f", "", 403, asLin, token, `If: (["other"])`)
		p.dav("PUT", "/up/f", "lin", 423, asLin)
		stored, _ := p.dav("PUT", "/up/f", "ada", 204, asAda, held)
		p.dav("UNLOCK", "/up/f", "", 204, asAda, token, held, "If-Match: "+stored.Get("ETag"))
		p.dav("PUT", "/up/f", "lin", 204, asLin)
	})
}

func TestARefreshFailsAConditionOnlyIfItHasOne(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "auto").serveWebDAV()
	p.lock("/up/f", 201, asAda)
	p.dav("LOCK", "/up/f", "", 400, asAda)
	p.dav("LOCK", "/up/f", "", 412, asAda, "If: (Not <DAV:no-lock>)")
}

func TestTheCopyOfAFileIgnoresDepth(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.serveWebDAV()
	p.dav("COPY", "/ten", "", 201, asAda, "Destination: /up/file", "Depth: 1")
	f.expectFile("root/up/file", ten)
	p.dav("COPY", "/private", "", 400, asAda, "Destination: /up/folder", "Depth: 1")
	f.expectMissing("root/up/folder")
}
