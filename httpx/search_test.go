package httpx_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// expectFound checks a search's hrefs, and why it was cut short.
func expectFound(r *response, reason string, want ...string) {
	r.t.Helper()
	var found struct {
		Entries   []struct{ Href string }
		Truncated bool
		Reason    string
	}
	if err := json.Unmarshal([]byte(r.status(200).body), &found); err != nil {
		r.t.Fatal(err)
	}
	var got []string
	for _, e := range found.Entries {
		got = append(got, e.Href)
	}
	if !slices.Equal(got, want) || found.Reason != reason || found.Truncated != (reason != "") {
		r.errorf("found %.300q, cut by %q; want %.300q, %q", got, found.Reason, want, reason)
	}
}

func TestSearchFindsAllWordsInAnyCaseAndWithoutAccents(t *testing.T) {
	serve(t, httpx.Config{}, func(_ *testing.T, f *fixture) {
		for _, name := range []string{"d/Łódź map.png", "d/a/b/MAP of lodz", "d/a/map", "d/Straße/ﬁle", "d/c:/<i>\"'&", "site/index.html", "site/map"} {
			f.write(name, "page")
		}
		search := func(words string) *response { return f.get("/d/?json&search=" + url.QueryEscape(words)) }
		expectFound(search(" mAp  LÓDZ "), "", "%C5%81%C3%B3d%C5%BA%20map.png", "a/b/MAP%20of%20lodz")
		expectFound(search("strasse"), "", "Stra%C3%9Fe/")
		expectFound(search("file"), "", "Stra%C3%9Fe/%EF%AC%81le")
		expectFound(search("nothing"), "")
		expectFound(f.get("/d/a/?search=map", "Accept: application/json"), "", "map", "b/MAP%20of%20lodz")
		f.get("/d/?search="+url.QueryEscape(`<i>"`)).has("X-Robots-Tag", "noindex, nofollow").
			shows(`href="c%3A/%3Ci%3E%22%27%26">c:/&lt;i&gt;&#34;&#39;&amp;</a>`, `value="&lt;i&gt;&#34;"`, "1 result").omits("<i>")

		f.get("/d/?search=+").is(200, f.get("/d/").body)
		f.get("/d/?search=100%").status(400).shows("%25")
		search(strings.Repeat("a ", 17)).status(400).shows("16 words")
		search(strings.Repeat("a", 257)).status(400)
		f.get("/site/?search=map").is(200, "page")
		expectFound(f.get("/site/?search=map&json"), "", "map")
	})
}

func TestSearchShowsOnlyWhatCanBeFetched(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, f *fixture) {
		for _, name := range []string{"d/x", "d/.x", "d/.git/x", "d/x.bak", "d/denied/x", "d/x-locked/x", "other/x", "../outside/x", "../disk2/x"} {
			f.write(name, ten)
		}
		for name, target := range map[string]string{"self": ".", "in": "../other", "in/back": "../d", "out": "../../outside", "unlocked": "x-locked"} {
			f.link(strings.Replace("d/"+name, "d/in/", "other/", 1), target)
		}
		f.start(httpx.Config{
			Mounts:  map[string]string{"/d/m": f.path("../disk2")},
			Rules:   []httpx.Rule{{Prefix: "/", Hide: []string{"*.bak"}}, {Prefix: "/d/denied", Admits: func(netip.Addr) bool { return false }}},
			Protect: []string{"/d/x-locked"},
			Authorize: func(r *http.Request) (string, http.Handler) {
				if r.Header.Get("Authorization") == "" {
					return "", http.NotFoundHandler()
				}
				return "ann", nil
			},
		})
		expectFound(f.get("/d/?search=x&json"), "", "x-locked/", "x", "in/x", "m/x")
		expectFound(f.get("/d/?search=x&json", "Authorization: yes"), "", "x-locked/", "x", "in/x", "m/x", "unlocked/x", "x-locked/x")
	})
}

func TestSearchSaysWhenItIsCutShortAndCostsAsAnArchive(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, f *fixture) {
		f.write("deep/"+strings.Repeat("a/", 32)+"x", ten)
		f.write("deep/"+strings.Repeat("a/", 33)+"x", ten)
		var want []string
		for i := range 1001 {
			want = append(want, fmt.Sprint("x", i))
			f.must(os.Link(f.path("ten"), f.path("many/"+want[i])))
		}
		f.start(httpx.Config{Conn: conn.Config{Sharing: conn.Sharing{ClientRequests: 450, RequestPeriod: 450 * time.Hour}}})
		expectFound(f.get("/deep/?search=x&json"), "depth", strings.Repeat("a/", 32)+"x")
		expectFound(f.get("/many/?search=x&json"), "results", want[:1000]...)
		f.get("/many/?search=x").shows("The search was cut short")
		f.get("/deep/?zip").status(200)
		f.get("/?search=x").status(429)
		f.get("/?zip").status(429)
		f.get("/").status(200)
	})
}
