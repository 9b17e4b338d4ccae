package httpx_test

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

type span struct{ first, last int }

func rangeField(spans ...span) string {
	var list []string
	for _, s := range spans {
		list = append(list, fmt.Sprintf("%d-%d", s.first, s.last))
	}
	return "Range: bytes=" + strings.Join(list, ",")
}

func TestOneRange(t *testing.T) {
	const huge = "99999999999999999999999"
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial()
		for ranges, s := range map[string]span{
			"2-99": {2, 9}, "-3": {7, 9}, "-99": {0, 9}, "0-": {0, 9}, "0-0": {0, 0}, "9-9": {9, 9}, "002-04": {2, 4},
			"1-" + huge: {1, 9}, "-" + huge: {0, 9}, "1-18446744073709551617": {1, 9}, "3-4, 50-60": {3, 4},
		} {
			c.ask("GET", "/ten", "Range: bytes="+ranges).is(206, ten[s.first:s.last+1]).
				has("Content-Range", fmt.Sprintf("bytes %d-%d/10", s.first, s.last))
		}
		for _, ranges := range []string{"10-", "-0", "10-20, 30-", huge + "-", "4294967296-", "18446744073709551616-"} {
			c.ask("GET", "/ten", "Range: bytes="+ranges).status(416).has("Content-Range", "bytes */10")
		}
	})
}

func TestRangesThatAreIgnored(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, value := range []string{
			"", "bytes", "bytes=", "bytes=-", "bytes=5", "bytes=5-2", "bytes=a-b", "bytes=+1-2", "bytes=1-2-3",
			"bytes=1-2,x", "lines=1-2", "bytes=0-7,2-9",
		} {
			f.get("/ten", "Range: "+value).is(200, ten).has("Content-Range", "")
		}
		f.write("empty", "")
		for _, ranges := range []string{"0-", "-1", "5-9"} {
			f.get("/empty", "Range: bytes="+ranges).is(200, "")
		}
	})
}

// expectParts asks for spans of a file that holds content.
func (f *fixture) expectParts(target, content string, spans ...span) {
	f.t.Helper()
	c := f.dial()
	fileType := c.ask("HEAD", target).Header.Get("Content-Type")
	r := c.ask("GET", target, rangeField(spans...)).status(206).has("Content-Range", "")
	c.expectUsable()
	kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	// zsync needs both the length and the first CRLF.
	if kind != "multipart/byteranges" || r.ContentLength < 0 || !strings.HasPrefix(r.body, "\r\n--"+params["boundary"]+"\r\n") {
		f.t.Fatalf("fields %v, body %.80q", r.Header, r.body)
	}
	parts := multipart.NewReader(strings.NewReader(r.body), params["boundary"])
	for _, s := range spans {
		part, err := parts.NextPart()
		f.must(err)
		data, err := io.ReadAll(part)
		f.must(err)
		if part.Header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", s.first, s.last, len(content)) ||
			part.Header.Get("Content-Type") != fileType || string(data) != content[s.first:s.last+1] {
			f.t.Fatalf("part %v has fields %v and %d bytes, %.20q", s, part.Header, len(data), data)
		}
	}
	if _, err := parts.NextPart(); !errors.Is(err, io.EOF) {
		r.errorf("after the last part: %v", err)
	}
}

func TestSeveralRanges(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.expectParts("/ten", ten, span{0, 1}, span{8, 9})
		f.expectParts("/ten", ten, span{7, 8}, span{0, 0}, span{3, 4})

		content := noise()[:4<<20]
		f.write("file.txt", content)
		f.expectParts("/file.txt", content, span{1, 1 << 20}, span{2 << 20, 2 << 20}, span{3 << 20, 4<<20 - 1})
		var many []span
		for i := range 257 {
			many = append(many, span{i * 16_000, i*16_000 + i*i/5})
		}
		f.expectParts("/file.txt", content, many[:256]...)
		f.get("/file.txt", rangeField(many...)).is(200, content)
	})
}

func TestRangesPastFourGiB(t *testing.T) {
	const size, line = 5 << 30, 1 << 32
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		across := noise()[:3<<20]
		first := line - 1<<20 - 1
		f.sparse("huge", size)
		f.writeAt("huge", int64(first), across)
		f.writeAt("huge", size-3, "end")

		f.ask("HEAD", "/huge").status(200).has("Content-Length", "5368709120")
		f.get("/huge", "Range: bytes=5368709120-").status(416).has("Content-Range", "bytes */5368709120")
		for range 2 { // From the cache, then from the disk.
			f.get("/huge", rangeField(span{first, first + len(across) - 1})).is(206, across)
			f.get("/huge", rangeField(span{line, line + 9})).is(206, across[line-first:][:10])
			f.get("/huge", "Range: bytes=-5").is(206, "\x00\x00end").has("Content-Range", "bytes 5368709115-5368709119/5368709120")
			if r := f.get("/huge", "Range: bytes=0-0,-3").status(206); !strings.Contains(r.body, "\r\n\r\nend\r\n--") {
				r.errorf("body %q", r.body)
			}
			f.evict("huge", 0)
		}
		_, r := f.stall("/huge", "Range: bytes=1-")
		r.status(206).has("Content-Length", "5368709119")
	})
}
