package plan

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"mime"
	mimemultipart "mime/multipart"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// partsOf returns "CONTENT-RANGE BYTES" for each part of a 206, as mime/multipart reads it.
func partsOf(t *testing.T, a answer) (parts []string) {
	t.Helper()
	if a.StatusCode != http.StatusPartialContent {
		return nil
	}
	kind, parameters, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	if kind != "multipart/byteranges" {
		return []string{a.Header.Get("Content-Range") + " " + a.body}
	}
	if !strings.HasPrefix(a.body, "\r\n--"+parameters["boundary"]) || a.ContentLength <= 0 || a.Header.Get("Content-Range") != "" {
		t.Fatalf("zsync could not read\n%s\n%q", a.head, a.body)
	}
	reader := mimemultipart.NewReader(strings.NewReader(a.body), parameters["boundary"])
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts
		}
		if err != nil || part.Header.Get("Content-Type") != ten.Type {
			t.Fatalf("%q: %v", a.body, err)
		}
		data, err := io.ReadAll(part)
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, part.Header.Get("Content-Range")+" "+string(data))
	}
}

const huge = "99999999999999999999999"

// rangesOfTen gives the status, or the parts.
var rangesOfTen = map[string]string{
	"bytes=2-99": "bytes 2-9/10 23456789", "bytes=-3": "bytes 7-9/10 789", "bytes=9-9": "bytes 9-9/10 9",
	"bytes=-99": "bytes 0-9/10 " + tenBytes, "bytes=0-": "bytes 0-9/10 " + tenBytes, "BYTES= 01-02 ,": "bytes 1-2/10 12",
	"bytes=8-" + huge: "bytes 8-9/10 89", "bytes=-" + huge: "bytes 0-9/10 " + tenBytes,
	"bytes=20-,1-1,-0":    "bytes 1-1/10 1",
	"bytes=-1, 0-1,, 1-2": "bytes 9-9/10 9|bytes 0-1/10 01|bytes 1-2/10 12",
	"bytes=0-4,5-":        "bytes 0-4/10 01234|bytes 5-9/10 56789",

	"bytes=10-": "416", "bytes=-0": "416", "bytes=10-11,12-": "416", "bytes=" + huge + "-": "416", "bytes=18446744073709551617-": "416",

	"": "200", "bytes": "200", "bytes=": "200", "bytes=,": "200", "bytes=-": "200", "bytes=1": "200", "bytes=3-2": "200",
	"bytes=a-": "200", "bytes=+1-2": "200", "bytes=--1": "200", "bytes=1-2-3": "200", "bytes=1 - 2": "200", "bytes =1-2": "200",
	"bytes=0-0,2-2,x": "200", "items=1-2": "200", "bytes=0-5,5-": "200", "bytes=0-1, bytes=2-3": "200",
}

func TestRanges(t *testing.T) {
	for field, want := range rangesOfTen {
		a := get(t, "Range: "+field, ten)
		got := strings.Join(partsOf(t, a), "|")
		if got == "" {
			got = a.Status[:3]
		}
		if got != want || got == "200" && a.body != tenBytes {
			t.Errorf("%q: got %q with %q, want %q", field, got, a.body, want)
		}
		if a := get(t, "Range: "+field, File{ModTime: 2}); a.StatusCode != http.StatusOK {
			t.Errorf("%q of an empty file: status %d", field, a.StatusCode)
		}
	}
}

func TestNumberOfRanges(t *testing.T) {
	f := ten
	f.Size = 1000
	for asked, want := range map[int]int{maxRanges: maxRanges, maxRanges + 1: 0} {
		a := serve(t, http.MethodGet, "Range: bytes="+strings.Repeat("1-2,", asked), f, strings.Repeat(tenBytes, 100))
		if got := len(partsOf(t, a)); got != want {
			t.Errorf("%d ranges give %d parts", asked, got)
		}
	}
}

func TestLargestFile(t *testing.T) {
	f := File{Size: math.MaxInt64, ModTime: 2}
	for field, want := range map[string]Span{
		"bytes=-2":          {math.MaxInt64 - 2, 2},
		"bytes=4294967296-": {1 << 32, math.MaxInt64 - 1<<32},
		"bytes=0-,0-":       {0, math.MaxInt64},
		"bytes=0-0,2-":      {0, math.MaxInt64}, // With the framing, the length would overflow.
	} {
		var p Response
		p.File(request(t, http.MethodGet, "Range: "+field), f, now)
		if _, span, _ := p.Next(nil); span != want || p.Length != want.Length {
			t.Errorf("%q: span %v and length %d", field, span, p.Length)
		}
	}
}

func TestBoundaryFollowsValidators(t *testing.T) {
	const fields = "Range: bytes=0-0,2-2"
	touched := ten
	touched.ModNanos++
	first := get(t, fields, ten).body
	if get(t, fields, touched).body == first || get(t, fields, ten).body != first {
		t.Error("the boundary should change with the file, and only then")
	}
}

var rangeSyntax = regexp.MustCompile(`^(\d*)-(\d*)$`)

// modelRanges restates the rules in the simplest way. http.ServeContent cannot be the oracle: it
// answers a malformed range with 416, and "-0" with an empty 206.
func modelRanges(field, content string) (status int, parts []string) {
	unit, list, _ := strings.Cut(field, "=")
	size := int64(len(content))
	saturated := func(digits string) int64 {
		if n, ok := new(big.Int).SetString(digits, 10); ok && n.IsInt64() {
			return n.Int64()
		}
		return math.MaxInt64
	}
	asked, total := 0, int64(0)
	for member := range strings.SplitSeq(list, ",") {
		member = strings.Trim(member, " \t")
		if member == "" {
			continue
		}
		match := rangeSyntax.FindStringSubmatch(member)
		if match == nil || member == "-" {
			return 200, nil
		}
		first, last := saturated(match[1]), saturated(match[2])
		if match[1] == "" {
			first, last = max(size-last, 0), math.MaxInt64
		}
		if last < first {
			return 200, nil
		}
		asked++
		if first < size {
			last = min(last, size-1)
			total += last - first + 1
			parts = append(parts, fmt.Sprintf("bytes %d-%d/%d %s", first, last, size, content[first:last+1]))
		}
	}
	switch {
	case strings.ToLower(unit) != "bytes" || size == 0 || asked == 0 || asked > 256 || total > size:
		return 200, nil
	case total == 0:
		return 416, nil
	}
	return 206, parts
}

func FuzzRanges(f *testing.F) {
	for field := range rangesOfTen {
		f.Add(field, tenBytes, tenDate)
	}
	f.Fuzz(func(t *testing.T, field, content, other string) {
		file := ten
		file.Size = int64(len(content))
		if strings.Contains(content, string(file.appendBoundary(nil))) {
			t.Skip("the file holds its own boundary")
		}
		reused.File(&parse.Request{Method: parse.Get, Range: []byte(field)}, file, now)
		got := run(t, &reused, http.MethodGet, content)
		status, parts := modelRanges(field, content)
		if got.StatusCode != status || !slices.Equal(partsOf(t, got), parts) || status == 200 && got.body != content {
			t.Fatalf("got\n%s\n%q\nwant %d %q", got.head, got.body, status, parts)
		}
		// Whatever the other fields hold, the answer is well formed.
		value := []byte(other)
		Encodings(value)
		for _, r := range []parse.Request{{IfRange: value}, {IfMatch: value}, {IfNoneMatch: value}, {IfModifiedSince: value}} {
			r.Method, r.Range = parse.Get, []byte(field)
			reused.File(&r, file, now)
			run(t, &reused, http.MethodGet, content)
		}
	})
}
