package httpx_test

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

var (
	anchor = regexp.MustCompile(`(?s)<a\s[^>]*href="([^"]*)"[^>]*>(.*?)</a>`)
	script = regexp.MustCompile(`(?s)<script.*?</script>`)
	// One relative segment, with nothing that could start a scheme, a query or a fragment.
	entryLink = regexp.MustCompile(`^(%[0-9A-Fa-f]{2}|[\w.~!$&'()*+,;=@-])+/?$`)
)

// entries maps the name that each link leads to, to the text that it shows.
func entries(r *response) map[string]string {
	r.t.Helper()
	r.status(200).has("Content-Type", "text/html; charset=utf-8")
	found := make(map[string]string)
	for _, match := range anchor.FindAllStringSubmatch(script.ReplaceAllString(r.body, ""), -1) {
		href := html.UnescapeString(match[1])
		if strings.Trim(href, "./") == "" && !strings.HasPrefix(href, "/") {
			continue // This is the link to the parent folder.
		}
		name, err := url.PathUnescape(href)
		if err != nil || !entryLink.MatchString(href) {
			r.errorf("the link %q is not a plain relative one", href)
		}
		found[name] = html.UnescapeString(match[2])
	}
	return found
}

func expectLinks(r *response, want ...string) {
	r.t.Helper()
	found := entries(r)
	for _, name := range want {
		if _, ok := found[name]; !ok {
			r.errorf("no link to %q", name)
		}
	}
	for name := range found {
		if !slices.Contains(want, name) {
			r.errorf("an unwanted link to %q", name)
		}
	}
}

func TestListingEncodesLinksAndEscapesOnce(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const folder = "<u>&"
		for _, name := range awkwardNames {
			f.write(folder+"/"+name, "")
		}
		f.write(folder+"/sub:dir/file", "")
		r := f.get("/" + encodeEveryByte(folder) + "/")
		expectLinks(r, append([]string{"sub:dir/"}, awkwardNames...)...)
		shown := entries(r)
		for _, name := range []string{"a&amp;b", `<i>"'`, "100%.txt", "%41", "日本語", "a+b"} {
			if shown[name] != name {
				t.Errorf("%q is shown as %q", name, shown[name])
			}
		}
		if strings.Contains(r.body, "<u>") || strings.Contains(r.body, `<i>"`) {
			t.Error("a name became markup")
		}
	})
}

func TestListingShowsWhatCanBeFetched(t *testing.T) {
	for name, test := range map[string]struct {
		cfg  httpx.Config
		want []string
	}{
		"beneath": {httpx.Config{}, []string{"file", "sub/", "inside", "folder/"}},
		"hidden":  {httpx.Config{Hidden: true}, []string{"file", "sub/", "inside", "folder/", ".env", "env"}},
		"never":   {httpx.Config{Symlinks: conn.SymlinksNever}, []string{"file", "sub/"}},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, test.cfg, func(t *testing.T, f *fixture) {
				for _, name := range []string{"dir/file", "dir/sub/file", "dir/.env", "../outside"} {
					f.write(name, "")
				}
				for name, target := range map[string]string{
					"inside": "../ten", "folder": "sub", "env": ".env", "out": "../../outside", "absolute": f.path("ten"),
				} {
					f.link("dir/"+name, target)
				}
				expectLinks(f.get("/dir/"), test.want...)
			})
		})
	}
}

func TestBadEntriesDoNotFailAListing(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.link("dangling", "missing")
		f.link("loop", "loop")
		f.link("pipe", "fifo")
		f.must(unix.Mkfifo(f.path("fifo"), 0o644))
		if found := entries(f.get("/")); found["ten"] != "ten" {
			t.Errorf("the listing has %q", found)
		}
	})
}

func TestEmptyAndLongListings(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.path("dir/file")
		expectLinks(f.get("/dir/"))
		var names []string
		for i := range 2000 {
			names = append(names, fmt.Sprintf("%040d", i))
			f.must(unix.Link(f.path("ten"), f.path("dir/"+names[i])))
		}
		expectLinks(f.get("/dir/"), names...)
	})
}

func TestJSONListing(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, name := range []string{"v1.10", "v1.9", "<\xff>", "sub/x"} {
			f.publish("d/"+name, name)
		}
		f.touch("d/sub", published)
		const when = `,"mtime":"2023-11-14T22:13:20Z"}`
		want := `{"entries": [` + "\n" + `{"name":"sub","href":"sub/","type":"directory","size":0` + when + ",\n" +
			`{"name":"\u003c\ufffd\u003e","href":"%3C%FF%3E","type":"file","size":3` + when + ",\n" +
			`{"name":"v1.9","href":"v1.9","type":"file","size":4` + when + ",\n" +
			`{"name":"v1.10","href":"v1.10","type":"file","size":5` + when + "\n]}\n"
		f.get("/d/?json").is(200, want).has("Content-Type", "application/json")
		f.get("/d/", "Accept: text/html;q=0.5, Application/JSON").is(200, want).has("Vary", "Accept")
		f.get("/d/", "Accept: text/html, application/json;q=0.9, */*").mentions("Content-Type", "html")
		f.write("d/sub/index.html", "page")
		f.get("/d/sub/", "Accept: application/json").is(200, "page")
		f.get("/d/sub/?a&json=1").mentions("Content-Type", "json")
	})
}
