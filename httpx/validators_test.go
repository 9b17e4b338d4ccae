package httpx_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

// modified has a fraction of a second, which dates must ignore and tags must not.
var modified = time.Date(2020, 3, 4, 5, 6, 7, 500_000_000, time.UTC)

const (
	secondBefore = "Wed, 04 Mar 2020 05:06:06 GMT"
	sameSecond   = "Wed, 04 Mar 2020 05:06:07 GMT"
	secondAfter  = "Wed, 04 Mar 2020 05:06:08 GMT"
)

func (f *fixture) tagOf(name, content string, mtime time.Time) string {
	f.t.Helper()
	f.replace(name, content)
	f.touch(name, mtime)
	return f.get("/"+name).is(200, content).Header.Get("ETag")
}

func TestTagDependsOnlyOnSizeAndMtime(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		tag := f.tagOf("a", ten, modified)
		if len(tag) < 3 || tag[0] != '"' || tag[len(tag)-1] != '"' {
			t.Errorf("%q is not a strong tag", tag)
		}
		if f.tagOf("a", ten, modified.Add(1)) == tag || f.tagOf("a", ten+"x", modified) == tag {
			t.Error("the tag misses a nanosecond or a byte")
		}
		replica := &fixture{t: t, engine: f.engine, root: f.path("../replica")}
		replica.write("ten", ten)
		replica.start(httpx.Config{})
		if other := replica.tagOf("a", ten, modified); other != tag {
			t.Errorf("a replica's tag is %s, not %s", other, tag)
		}
	})
}

func TestPlaceholderMtimeGivesNoValidators(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, seconds := range []int64{0, 1} {
			f.touch("ten", time.Unix(seconds, 0))
			f.get("/ten").is(200, ten).has("ETag", "").has("Last-Modified", "")
			f.get("/ten", "If-Modified-Since: "+sameSecond).is(200, ten)
			f.get("/ten", "If-Unmodified-Since: Wed, 31 Dec 1969 00:00:00 GMT").is(200, ten)
			f.get("/ten", "Range: bytes=1-", "If-Range: "+time.Unix(seconds, 0).UTC().Format(http.TimeFormat)).is(200, ten)
			f.get("/ten", "If-None-Match: *").status(304)
		}
	})
}

func TestAnyMtimeIsServable(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, mtime := range []time.Time{modified, time.Unix(2, 0), time.Unix(-1e9, 0)} {
			f.touch("ten", mtime)
			f.get("/ten").is(200, ten).has("Last-Modified", mtime.UTC().Format(http.TimeFormat))
		}
		for _, mtime := range []time.Time{time.Now(), time.Now().Add(time.Hour), time.Unix(1<<33+1<<32, 0), time.Unix(1<<40, 0)} {
			f.touch("ten", mtime)
			r := f.get("/ten").is(200, ten)
			date, _ := http.ParseTime(r.Header.Get("Date"))
			if last, err := http.ParseTime(r.Header.Get("Last-Modified")); err != nil || last.After(date) {
				t.Errorf("mtime %v: %v", mtime, r.Header)
			}
		}
	})
}

func TestConditions(t *testing.T) {
	cases := map[int][]string{
		200: {
			"If-Match: TAG", "If-Match: *", `If-Match: "a", TAG`,
			`If-None-Match: "a", W/"b"`,
			"If-Modified-Since: " + secondBefore, "If-Modified-Since: yesterday",
			"If-Unmodified-Since: " + sameSecond, "If-Unmodified-Since: yesterday",
			"If-Match: TAG|If-Unmodified-Since: " + secondBefore,
			`If-None-Match: "a"|If-Modified-Since: ` + secondAfter,
		},
		304: {
			"If-None-Match: TAG", "If-None-Match: W/TAG", "If-None-Match: *", `If-None-Match: "a,b" ,TAG`,
			`If-None-Match: "a"|If-None-Match: TAG`, `If-None-Match: TAG|If-None-Match: "a"`,
			"If-Modified-Since: " + sameSecond, "If-Modified-Since: " + secondAfter,
			"If-Modified-Since: Wednesday, 04-Mar-20 05:06:07 GMT", "If-Modified-Since: Wed Mar  4 05:06:07 2020",
			"If-None-Match: TAG|If-Modified-Since: " + secondBefore,
			"If-Match: TAG|If-None-Match: TAG", "If-None-Match: TAG|Range: bytes=99-",
		},
		412: {
			`If-Match: "a"`, "If-Match: W/TAG", "If-Unmodified-Since: " + secondBefore,
			"If-Unmodified-Since: Wednesday, 04-Mar-20 05:06:06 GMT", "If-Unmodified-Since: Wed Mar  4 05:06:06 2020",
			`If-Match: "a"|If-Unmodified-Since: ` + secondAfter,
			`If-Match: "a"|If-None-Match: TAG`, "If-None-Match: TAG|If-Unmodified-Since: " + secondBefore,
			`If-Match: "a"|Range: bytes=1-`,
		},
	}
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		tag := f.tagOf("ten", ten, modified)
		c := f.dial()
		for status, conditions := range cases {
			for _, condition := range conditions {
				fields := strings.Split(strings.ReplaceAll(condition, "TAG", tag), "|")
				c.ask("GET", "/ten", fields...).status(status)
				c.ask("HEAD", "/ten", fields...).status(status)
			}
		}
		c.ask("GET", "/ten", "If-None-Match: "+tag).has("ETag", tag)
		c.ask("GET", "/missing", "If-None-Match: *").status(404)
	})
}

func TestIfRangeNeedsAnExactStrongMatch(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		tag := f.tagOf("ten", ten, modified)
		for _, validator := range []string{tag, sameSecond} {
			f.get("/ten", "Range: bytes=7-", "If-Range: "+validator).is(206, "789")
			f.get("/ten", "Range: bytes=10-", "If-Range: "+validator).status(416)
			f.get("/ten", "If-Range: "+validator).is(200, ten)
		}
		for _, validator := range []string{"W/" + tag, `"a"`, "*", secondBefore, secondAfter, "junk"} {
			f.get("/ten", "Range: bytes=7-", "If-Range: "+validator).is(200, ten)
			f.get("/ten", "Range: bytes=10-", "If-Range: "+validator).is(200, ten)
		}
	})
}
