package plan

import (
	"math"
	"strconv"
	"testing"
)

func checkStatuses(t *testing.T, f File, fieldsByStatus map[int][]string) {
	t.Helper()
	for want, cases := range fieldsByStatus {
		for _, fields := range cases {
			if got := get(t, fields, f).StatusCode; got != want {
				t.Errorf("%q: status %d, want %d", fields, got, want)
			}
		}
	}
}

const ifRange = "Range: bytes=2-\nIf-Range: "

func TestConditions(t *testing.T) {
	checkStatuses(t, ten, map[int][]string{
		200: {
			"If-Match: *", "If-Match: " + tenTag, `If-Match: "a,b" ,, ` + tenTag, "If-Match: \"a\"\nIf-Match: " + tenTag,
			"If-Unmodified-Since: " + tenDate, "If-Unmodified-Since: never",
			"If-Match: " + tenTag + "\nIf-Unmodified-Since: " + earlier,
			`If-None-Match: "a", W/"b"`, `If-None-Match: "a,*,b"`, "If-None-Match: " + tenTag[1:len(tenTag)-1],
			"If-None-Match: \"a\"\nIf-Modified-Since: " + later,
			"If-Modified-Since: " + earlier, "If-Modified-Since: soon", "If-Modified-Since: " + later + "\nIf-Modified-Since: " + later,
			ifRange + `"a"`, ifRange + "W/" + tenTag, ifRange + earlier, ifRange + later, ifRange + "*", ifRange,
			ifRange + tenTag + "\nIf-Range: " + tenTag, "If-Range: " + tenTag, "Range: bytes=10-\nIf-Range: \"a\"",
		},
		206: {ifRange + tenTag, ifRange + tenDate, "Range: bytes=2-\nIf-Match: " + tenTag},
		304: {
			"If-None-Match: *", "If-None-Match: " + tenTag, `If-None-Match: "a", W/` + tenTag,
			"If-None-Match: " + tenTag + "\nIf-Modified-Since: " + earlier, "If-None-Match: *\nRange: bytes=10-",
			"If-Modified-Since: " + tenDate, "If-Modified-Since: " + later,
			"If-Modified-Since: Sunday, 06-Nov-94 08:49:37 GMT", "If-Modified-Since: Sun Nov  6 08:49:37 1994",
		},
		412: {
			`If-Match: "a"`, "If-Match: W/" + tenTag, "If-Match:", "If-Match: \"a\"\nIf-None-Match: *",
			"If-Match: \"a\"\nIf-Unmodified-Since: " + later, "If-Match: \"a\"\nRange: bytes=0-1",
			"If-Unmodified-Since: " + earlier, "If-Unmodified-Since: " + earlier + "\nIf-None-Match: *",
		},
	})
}

func TestPlaceholderTime(t *testing.T) {
	for _, modTime := range []int64{0, 1} {
		f := File{Size: 10, ModTime: modTime, Type: "a/b"}
		if got := get(t, "", f); got.Header.Get("ETag")+got.Header.Get("Last-Modified") != "" {
			t.Errorf("has a validator:\n%s", got.head)
		}
		tag, date := string(f.appendTag(nil)), string(appendDate(nil, modTime))
		checkStatuses(t, f, map[int][]string{
			200: {"If-Modified-Since: " + later, "If-Unmodified-Since: Wed, 31 Dec 1969 00:00:00 GMT", "If-None-Match: " + tag,
				"If-Match: *", ifRange + date, ifRange + tag},
			206: {"Range: bytes=2-"},
			304: {"If-None-Match: *"},
			412: {"If-Match: " + tag},
		})
	}
}

func TestAnyTimeIsServable(t *testing.T) {
	for modTime, want := range map[int64]string{
		-1: "Wed, 31 Dec 1969 23:59:59 GMT", math.MinInt64: "Mon, 01 Jan 0001 00:00:00 GMT",
		now.unix + 1: nowDate, math.MaxInt64: nowDate,
	} {
		f := File{Size: 10, ModTime: modTime, ModNanos: 999999999, Type: "a/b"}
		got := get(t, "", f)
		if got.Header.Get("Last-Modified") != want {
			t.Errorf("time %d:\n%s", modTime, got.head)
		}
		checkStatuses(t, f, map[int][]string{304: {"If-None-Match: " + got.Header.Get("ETag")}})
	}
	// The Last-Modified of a file from the future is not its mtime, so it cannot validate a range.
	checkStatuses(t, File{Size: 10, ModTime: now.unix + 1}, map[int][]string{200: {"If-Modified-Since: " + nowDate, ifRange + nowDate}})
}

func TestTagsDiffer(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range []File{
		{Size: 1, ModTime: 2}, {Size: 2, ModTime: 2}, {Size: 1, ModTime: 3}, {Size: 1, ModTime: 2, ModNanos: 0x11},
		{Size: 0x11, ModTime: 2, ModNanos: 1}, {Size: 1, ModTime: 2, Encoding: Gzip},
		{Size: 1, ModTime: 2, Encoding: Zstd}, {Size: 1, ModTime: 2, Encoding: Brotli},
	} {
		tag := string(f.appendTag(nil))
		if seen[tag] {
			t.Errorf("%+v repeats %s", f, tag)
		}
		seen[tag] = true
	}
}

func TestHexAgreesWithStrconv(t *testing.T) {
	for shift := range 65 {
		for _, n := range []uint64{0xfedcba9876543210 >> shift, 1 << shift, math.MaxUint64 >> shift} {
			if got, want := string(appendHex(nil, n)), strconv.FormatUint(n, 16); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}
