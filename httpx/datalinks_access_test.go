package httpx_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

func TestAnAnnexedFileIsAsPrivateAsItsLink(t *testing.T) {
	const key, holder = "Xy/Z9/key/key", "Folder-Link: yes"
	authorize := func(r *http.Request) (string, http.Handler) {
		if r.Header.Get("Folder-Link") == "" {
			return byName(r)
		}
		authz.SetTerms(r, authz.Terms{Link: &authz.Link{Folder: "/repo/shared/"}})
		return "link", nil
	}
	serve(t, httpx.Config{Protect: []string{"/private", "/repo"}, Authorize: authorize}, func(t *testing.T, f *fixture) {
		f.write(".git/annex/objects/"+key, "secret")
		f.write("repo/.git/annex/objects/"+key, "secret")
		for _, name := range []string{"private/big", ".drafts/big", "repo/shared/big", "repo/other/big"} {
			f.link(name, "../.git/annex/objects/"+key)
		}
		for name, target := range map[string]string{
			"pub/latest": "../private", "pub/big": "../private/big", "pub/object": "../repo/.git/annex/objects/" + key,
			"drafts": ".drafts", "git": ".git", "objects": ".git/annex/objects", "repo/shared/out": "../other/big",
		} {
			f.link(name, target)
		}
		for _, target := range []string{"/private/big", "/pub/latest/big", "/pub/big"} {
			f.get(target).status(401)
			f.get(target, friend).is(200, "secret")
		}
		for _, target := range []string{"/drafts/big", "/git/annex/objects/" + key, "/objects/" + key, "/pub/object"} {
			f.get(target).status(403)
		}
		if strings.Contains(f.get("/pub/?tar").status(200).body, "secret") {
			t.Error("an anonymous client's archive holds a protected file")
		}
		f.get("/repo/shared/big", holder).is(200, "secret")
		f.get("/repo/shared/out", holder).status(403)
	})
}

func TestZonesOutlastAnUpdateOfAKubernetesVolume(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		update := func(stamp string) {
			for _, name := range []string{"page", "key", "private/file"} {
				f.write(stamp+"/"+name, stamp)
			}
			f.link("..data_tmp", stamp)
			f.must(os.Rename(f.path("..data_tmp"), f.path("..data")))
		}
		const before, after = "..2026_01_02_03_04_05.1", "..2026_01_02_03_04_06.2"
		update(before)
		for name, target := range map[string]string{"page": "..data/page", "key": "..data/key", "private": "..data/private", "all": "..data"} {
			f.link(name, target)
		}
		f.start(httpx.Config{
			Withhold: []string{f.path("key")}, Protect: []string{"/private"}, Authorize: byName, Mounts: map[string]string{"/again": f.path(".")},
		})
		update(after)
		f.get("/page").is(200, after)
		f.get("/key").status(403)
		f.get("/all/key").status(403)
		f.get("/again/all/private/file").status(401)
		f.get("/private/file", friend).is(200, after)
	})
}

func TestAnAnnexedFileCanBeProtectedByAnotherName(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"build", "page"} {
			f.write(".git/annex/objects/Xy/Z9/"+name, name)
			f.link("files/"+name, "../.git/annex/objects/Xy/Z9/"+name)
		}
		f.link("latest", "files/build")
		f.start(httpx.Config{Protect: []string{"/latest"}, Authorize: byName})
		f.get("/files/build").status(401)
		f.get("/files/page").is(200, "page")
	})
}

func TestAWithheldAnnexObjectIsNotServed(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		const object = ".git/annex/objects/Xy/Z9/key/key"
		f.write(object, "secret")
		f.link("key", object)
		f.start(httpx.Config{Withhold: []string{f.path(object)}})
		f.get("/key").status(403)
	})
}

func TestAnAnnexObjectInAWithheldFolderIsNotServed(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{".git", ".git/annex", ".git/annex/objects", ".git/annex/objects/Xy"} {
		t.Run(folder, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, f *fixture) {
				const object = ".git/annex/objects/Xy/Z9/key/key"
				f.write(object, "secret")
				f.link("key", object)
				f.start(httpx.Config{Withhold: []string{f.path(folder)}})
				f.get("/key").status(403)
				if strings.Contains(f.get("/?tar").status(200).body, "secret") {
					t.Error("the archive holds a withheld file")
				}
			})
		})
	}
}
