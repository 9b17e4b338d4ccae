package httpx_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestLinksMayLeadIntoKubernetesAndAnnexFolders(t *testing.T) {
	cfg := httpx.Config{Rules: []httpx.Rule{{Prefix: "/closed", Admits: func(netip.Addr) bool { return false }}}}
	serve(t, cfg, func(t *testing.T, f *fixture) {
		const stamp, object = "..2026_01_02_03_04_05.123456789", ".git/annex/objects/Xy/Z9/SHA256E-s5--ab.bin/SHA256E-s5--ab.bin"
		for _, name := range []string{
			stamp + "/a.txt", stamp + "/sub/b.txt", stamp + "/.env", stamp + "/closed/c.txt", object, "nested/" + object,
			".env", ".git/config", ".git/annex/creds", ".secret/..data/a.txt", "..database/a.txt", "..2026/a.txt", "x.git/annex/objects/.env",
		} {
			f.write(name, "data")
		}
		f.link("..data", stamp)
		served := map[string]string{"a.txt": "..data/a.txt", "direct": stamp + "/a.txt", "annexed": object, "nested/annexed": object}
		refused := map[string]string{
			"env": ".env", "git": ".git", "config": ".git/config", "creds": ".git/annex/creds", "objects": ".git/annex/objects",
			"bucket": ".git/annex/objects/Xy", "inner-env": "..data/.env", "secret": ".secret/..data/a.txt", "near": "..database/a.txt",
			"year": "..2026/a.txt", "bare": "x.git/annex/objects/.env", "ruled": "..data/closed/c.txt", "up": ".git/annex/objects/../../config",
		}
		for name, target := range served {
			f.link(name, target)
			f.get("/"+name).is(200, "data")
		}
		f.link("sub", "..data/sub")
		f.get("/sub/b.txt").is(200, "data")
		f.link("absent", ".git/annex/objects/Qq/Rr/key/key")
		f.get("/absent").status(404)
		for name, target := range refused {
			f.link(name, target)
			f.get("/" + name).status(403)
		}
		for _, name := range []string{"..data/a.txt", stamp + "/a.txt", object, "git/config", "objects/"} {
			f.get("/" + name).status(403)
		}

		listing := f.get("/?json").status(200).body
		for name, want := range map[string]bool{"a.txt": true, "annexed": true, "sub": true, "env": false, "bucket": false, "..data": false} {
			if strings.Contains(listing, `"`+name+`"`) != want {
				t.Errorf("want %q listed: %t, in %s", name, want, listing)
			}
		}
	})
}
