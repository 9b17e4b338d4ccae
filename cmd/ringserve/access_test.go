package main

import "testing"

func TestUploadsCannotAddToTheDatabase(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.ringserve("--upload=/up", "--open-upload", "--min-free=0", "--accounts", f.path("root/up/users.db")).serve()
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		p.put("/up/users.db"+suffix, "new", 403)
	}
	p.put("/up/users.db-other", "new", 201)
}

func TestOwnFilesAreWithheldBeforeTheyExist(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.path("root/up/any")
	f.relink("current", "root")
	f.relink("errors", "current/up/errors")
	p := f.ringserve("--upload=/up", "--open-upload", "--access-log", f.dir+"/current/up/log", "--error-log", f.dir+"/errors").serve()
	p.get("/up/log", 403, "")
	p.get("/up/errors", 403, "")
}

func TestAnUploadedReadmeIsNotShown(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/up/README.md", "planted")
	f.write("root/own/README.md", "welcome")
	f.relink("root/linked/README.md", "../up/README.md")
	p := f.ringserve("--upload=/up", "--open-upload", "--readme").serve()
	expectNoParts(t, p.body("/up/")+p.body("/linked/"), "planted")
	expectParts(t, p.body("/own/"), "welcome")
	p.get("/up/README.md", 200, "planted")
}

func TestAMoveDoesNotListWhatWasUnlisted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/up/outer/unlisted/a/unguessable", ten)
	config := f.write("move.toml", "[[rule]]\nprefix = '/up/outer/unlisted'\nlisting = false\n")
	p := f.ringserve("--upload=/up", "--auth=ada:secret", "--config", config).serve()
	for _, folder := range []string{"/up/outer", "/up/outer/unlisted", "/up/outer/unlisted/a"} {
		p.expectWrite("MOVE", folder, 403, asAda, "Destination: /up/shown")
	}
	p.expectWrite("MOVE", "/up/outer/unlisted/a", 201, asAda, "Destination: /up/outer/unlisted/b")
	p.expectWrite("MOVE", "/up/outer/unlisted/b/unguessable", 201, asAda, "Destination: /up/known")
}

func TestARedirectToAnotherHostDropsTheSignature(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	config := f.write("away.toml", "[[rule]]\nprefix = '/away'\nredirect = 'https://cdn.test/pub'\n[[rule]]\nprefix = '/old'\nredirect = '/new'\n")
	p := f.ringserve("--config", config).serve()
	for target, want := range map[string]string{
		"/away/a?tar&signature=v2.00&b=%20": "https://cdn.test/pub/a?tar&b=%20",
		"/away/a?%73ignature=v1.00":         "https://cdn.test/pub/a",
		"/away/a?":                          "https://cdn.test/pub/a?",
		"/old/a?signature=v2.00":            "/new/a?signature=v2.00",
	} {
		if got := p.get(target, 301, "").Get("Location"); got != want {
			t.Errorf("%s leads to %s, want %s", target, got, want)
		}
	}
}

func TestARuleThatDoesNothingGetsAWarning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	warnings := func(keys string) string {
		config := f.write("idle.toml", "[[rule]]\nprefix = '/ten'\n"+keys)
		return f.ringserve("check", "--config", config).start().expectExit(0).stderr.String()
	}
	expectParts(t, warnings(""), "idle.toml:2: prefix: the rule has no effect")
	expectParts(t, warnings("hide = []"), "the rule has no effect")
	expectParts(t, warnings("allow = []\nlisting = false"), "idle.toml:3: allow: an empty list keeps nobody out")
	expectNoParts(t, warnings("listing = false"), "idle.toml")
}
