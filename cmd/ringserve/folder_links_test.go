package main

import (
	"os"
	"strings"
	"testing"
)

func TestFolderLinks(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		tree := map[string]string{"a b.txt": "first", "sub/é;#.bin": "second", "sub/deep/c": "third"}
		for name, content := range tree {
			f.write("root/private/dir/"+name, content)
		}
		f.write("root/private/dir2/file", guarded)
		f.write("root/private/other/index.html", guarded)
		f.write("root/private/packed.gz", guarded)
		f.write("root/private/dir/a.js", "script")
		f.write("disk/mounted", "fourth")
		f.write("second/file", guarded)
		f.must(os.Chmod(f.write("programs/run", "#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\nran'\n"), 0o755))
		for name, target := range map[string]string{
			"dir/inside": "sub/deep/c", "dir/public": "../../ten", "dir/out": "../file", "dir/folder": "../other", "dir/up": "..",
			"dir/absolute": f.path("second/file"), "dir/a.js.gz": "../packed.gz", "dir/page/index.html": "../../file", "current": "dir",
		} {
			f.must(os.Symlink(target, f.path("root/private/"+name)))
		}
		f.write("root/private/packed.gz", guarded) // It must not be older than a.js.
		p := f.protecting("--secret-file", f.write("secret", linkSecret), "--accounts", f.withAda("users.db"), "--symlinks=follow", "--digests",
			"--mount=/private/dir/disk="+f.path("disk"), "--mount=/private/second="+f.path("second"), "--cgi=/private/dir/cgi="+f.path("programs")).serve()

		for _, folder := range []string{"/private/dir/", "/private/current/"} {
			_, query, _ := strings.Cut(f.signed(folder, "--recursive"), "?")
			for name, want := range map[string]string{"a%20b.txt": "first", "sub/deep/c": "third", "inside": "third", "public": ten} {
				p.get(folder+name+"?"+query, 200, want)
			}
			p.get(folder+"missing?"+query, 404, "")
			p.dial().request(folder+"a.js?"+query, "Accept-Encoding: gzip").expect(200, "script")
			for _, name := range []string{"out?", "out?sha256&", "folder/?", "folder/?tar&", "folder/missing?", "up/?", "up/?json&", "up/file?", "absolute?", "page/?"} {
				p.get(folder+name+query, 403, "")
			}
			p.get("/private/dir2/file?"+query, 403, "")
			_, listing := p.answer(folder + "?json&" + query)
			expectParts(t, listing, `"inside"`, `"public"`, "signature=v2.")
			expectNoParts(t, listing, `"out"`, `"folder"`, `"up"`, `"absolute"`)
			_, archive := p.answer(folder + "?tar&" + query)
			expectParts(t, archive, "first", "second", "third")
			expectNoParts(t, archive, guarded)
		}

		link := f.signed("/private/dir", "--recursive")
		_, query, _ := strings.Cut(link, "?")
		p.get("/private/dir/disk/mounted?"+query, 200, "fourth")
		p.get("/private/dir/cgi/run?"+query, 403, "")
		p.dial().request("/private/dir/out?"+query, basic("ada", adaPassword)).expect(200, guarded)

		cookie, _, _ := strings.Cut(p.get(link, 200, "").Get("Set-Cookie"), ";")
		p.dial().request("/private/dir/sub/deep/c", "Cookie: "+cookie).expect(200, "third")
		p.dial().request("/private/dir/out", "Cookie: "+cookie).expect(403, "")
		p.fetchPrivate(401, "Cookie: "+cookie)

		f.must(os.Remove(f.path("root/private/dir/page/index.html"))) // Its refusal would be wget's exit status.
		f.tool("wget", "--no-config", "-nv", "-r", "-nH", p.url(link)).succeed()
		for name, content := range tree {
			f.expectFile("out/private/dir/"+name, content)
		}
	})
}

func TestFolderLinksWithVirtualHosts(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/sites/a/private/dir/file", ten)
		f.write("root/sites/a/private/file", guarded)
		f.must(os.Symlink("sites/a", f.path("root/test")))
		f.must(os.Symlink("../file", f.path("root/sites/a/private/dir/out")))
		p := f.ringserve("--vhosts", "--protect=/private", "--secret-file", f.write("secret", linkSecret)).serve()
		_, query, _ := strings.Cut(f.signed("/private/dir/", "--recursive"), "?")
		p.dial().requestOf("test", "/private/dir/file?"+query).expect(200, ten)
		p.dial().requestOf("test", "/private/dir/out?"+query).expect(403, "")
	})
}

func TestAVersionOneListingLinksOnlyToWhatIsPublic(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.protecting("--secret-file", f.write("secret", linkSecret), "--accounts", f.withAda("users.db")).serve()
		link := f.signed("/private/")
		_, query, _ := strings.Cut(link, "?")
		p.get("/private/file?"+query, 403, "")
		_, listing := p.answer(link)
		expectParts(t, listing, ">file<", "only the names", `href="../"`)
		expectNoParts(t, listing, `href="file`, `name="tar"`, "(link)", "Set-Cookie")

		_, listing = p.answer(link, basic("ada", adaPassword))
		expectParts(t, listing, `href="file"`, `name="tar"`)

		_, listing = p.answer(f.signed("/"))
		expectParts(t, listing, `href="ten"`, `name="tar"`)

		note := f.program(binary, "out", "sign", "/private/", "--secret-file", f.path("secret")).start().expectExit(0).stderr.String()
		expectParts(t, note, "--recursive")
	})
}
