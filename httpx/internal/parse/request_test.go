package parse

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const (
	testMaxHead = 32 << 10
	unfinished  = -1 // It stands in for a status when the scanner needs more input.
	get         = "GET /ten HTTP/1.1\r\nHost: h\r\n"
	post        = "POST /ten HTTP/1.1\r\nHost: h\r\n"
	browserHead = "GET /assets/app.min.js?v=3 HTTP/1.1\r\nHost: mirror.example.org\r\nConnection: keep-alive\r\n" +
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0 Safari/537.36\r\n" +
		"Accept: */*\r\nSec-Fetch-Site: same-origin\r\nSec-Fetch-Mode: no-cors\r\nReferer: https://mirror.example.org/\r\n" +
		"Accept-Encoding: gzip, deflate, br, zstd\r\nAccept-Language: en-GB,en;q=0.9\r\n\r\n"
)

type verdict struct{ start, end, status int }

// scan shows input to a scanner step bytes at a time.
func scan(input []byte, step, maxHead int) (v verdict) {
	var s Scanner
	for n := 0; n < len(input) && v.end == 0 && v.status == 0; {
		n = min(n+step, len(input))
		v.start, v.end, v.status = s.Scan(input[:n], maxHead)
	}
	return v
}

// read scans and parses as the driver does, and checks that splits do not matter.
func read(t *testing.T, input string) (*Request, int) {
	t.Helper()
	v := scan([]byte(input), len(input), testMaxHead)
	for _, step := range []int{1, 3} {
		if split := scan([]byte(input), step, testMaxHead); split != v {
			t.Errorf("%.80q: whole gives %v, %d at a time %v", input, v, step, split)
		}
	}
	r := new(Request)
	if v.end != 0 {
		return r, r.Parse([]byte(input[v.start:v.end]))
	}
	r.Parse([]byte(input[v.start:]))
	if v.status == 0 {
		return r, unfinished
	}
	return r, v.status
}

func withTarget(target string) string { return "GET " + target + " HTTP/1.1\r\nHost: h\r\n\r\n" }
func withHost(host string) string     { return "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n" }

var headsByStatus = map[int][]string{
	0: {
		get + "\r\n", browserHead, "GET / HTTP/1.0\r\n\r\n", "GET / HTTP/1.7\r\nHost: h\r\n\r\n",
		"\r\n\n\r\n" + get + "\r\n", "GET / HTTP/1.1\nHost: h\n\n", "GET / HTTP/1.1\r\nhOsT:\t h \t\n\r\n",
		get + "X: caf\xe9 \xff\r\nEmpty:\r\n\r\n", "BREW / HTTP/1.1\r\nHost: h\r\n\r\n",
		"OPTIONS * HTTP/1.1\r\nHost: h\r\n\r\n", "CONNECT h:443 HTTP/1.1\r\nHost: h:443\r\n\r\n",
		withTarget("/\xff\xfe"), withTarget("HTTPS://other:8/a?b"), withTarget("http://[::1]"),
		withHost(""), withHost("h:"), withHost("[::1]:80"), withHost("[fe80::1%25eth0]"), withHost("a_b.c."),
		post + "Content-Length: 9223372036854775807\r\n\r\n", post + "Content-Length: 5, 5\r\nContent-Length: 05\r\n\r\n",
		post + "Transfer-Encoding: Chunked\r\n\r\n", get + "Expect: wonders\r\n\r\n",
	},
	400: {
		"GET / HTTP/1.1\r\n\r\n", "GET http://h/ HTTP/1.1\r\n\r\n", get + "Host: h\r\n\r\n",
		"GET / HTTP/1.0\r\nHost: a\r\nHost: b\r\n\r\n",
		withHost("a b"), withHost("a/b"), withHost("u@h"), withHost("h:x"), withHost("h:1:2"), withHost(":80"),
		withHost("[::1"), withHost("[]"), withHost("[::1]x"), withHost("h\xe9"),
		get + "X : y\r\n\r\n", get + "X: y\r\n z\r\n\r\n", get + "X: y\r\n\t\r\n\r\n", "GET / HTTP/1.1\r\n Host: h\r\n\r\n",
		get + ": y\r\n\r\n", get + "X\r\n\r\n", get + "X(: y\r\n\r\n", get + "X\xe9: y\r\n\r\n",
		get + "X: a\x00b\r\n\r\n", get + "X: a\rb\r\n\r\n", get + "X: a\r\r\n\r\n", get + "X: \x7f\r\n\r\n", get + "\r\r\n\r\n",
		// These are refused before the head is whole.
		"\x16", " ", "\rG", "GET /\r", "GET /\n", "GET\r", "GET  ", "GET\t", "GET /\x01", "GET /a b", "SSH-2.0-x\r",
		"GET / h", "GET / HTTP/1.10", "GET / HTTP/1.1 ", "GET / HTTP/2\r", "GET / HTTP/1.1\rH",
		withTarget("ten"), withTarget("?a"), withTarget("*"), withTarget("h:80"), withTarget("ftp://h/"),
		withTarget("http:///a"), withTarget("http://u@h/"), withTarget("http:/a"), "OPTIONS *?a HTTP/1.1\r\nHost: h\r\n\r\n",
		post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n", post + "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n",
		post + "Content-Length: 5\r\nContent-Length: 6\r\n\r\n", post + "Content-Length: 5, 6\r\n\r\n", post + "Content-Length: 5,\r\n\r\n",
		post + "Content-Length: +5\r\n\r\n", post + "Content-Length: -0\r\n\r\n", post + "Content-Length:\r\n\r\n",
		post + "Content-Length: 0x5\r\n\r\n", post + "Content-Length: 9223372036854775808\r\n\r\n",
		"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", post + "Transfer-Encoding: gzip\r\n\r\n",
		post + "Transfer-Encoding: chunked, gzip\r\n\r\n", post + "Transfer-Encoding:\r\n\r\n",
		post + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n",
		post + "Transfer-Encoding: chun\u212aed\r\n\r\n", post + "Transfer-Encoding: chunked;a=b\r\n\r\n",
	},
	501:        {post + "Transfer-Encoding: gzip, chunked\r\n\r\n", post + "Transfer-Encoding: x\r\nTransfer-Encoding: chunked\r\n\r\n"},
	505:        {"GET / HTTP/2.0\r\n\r\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "GET / HTTP/0.9\r\n\r\n"},
	unfinished: {"", "\r", "\r\n", "GE", "GET /", "GET / HTTP/1.1\r", get, get + "\r"},
}

func TestStatus(t *testing.T) {
	for want, heads := range headsByStatus {
		for _, head := range heads {
			if r, status := read(t, head); status != want || status != 0 && r.KeepAlive {
				t.Errorf("%q: status %d, keep-alive %t; want %d", head, status, r.KeepAlive, want)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	padded := func(size int) string {
		return get + "X: " + strings.Repeat("x", size-len(get+"X: \r\n\r\n")) + "\r\n\r\n"
	}
	longest := "/" + strings.Repeat("a", MaxTarget-1)
	for head, want := range map[string]int{
		withTarget(longest):                     0,
		withTarget(longest + "a"):               414,
		"GET " + longest + "a":                  414,
		"GET " + longest + "a\x00":              414,
		padded(testMaxHead):                     0,
		padded(testMaxHead) + get:               0,
		padded(testMaxHead + 1):                 431,
		padded(testMaxHead + 1)[:testMaxHead]:   431,
		"\n" + padded(testMaxHead):              431,
		strings.Repeat("\r\n", testMaxHead/2):   431,
		strings.Repeat("G", testMaxHead):        431,
		padded(testMaxHead + 1)[:testMaxHead-1]: unfinished,
	} {
		if _, status := read(t, head); status != want {
			t.Errorf("%.40q of %d bytes: status %d, want %d", head, len(head), status, want)
		}
	}
	if v := scan([]byte(withTarget(longest)), 1, 1024); v.status != 414 {
		t.Errorf("a target that fills a small head: status %d", v.status)
	}
}

func TestPipelining(t *testing.T) {
	input := []byte(withTarget("/a") + "\r\n" + withTarget("/b") + withTarget("/c"))
	var s Scanner
	var r Request
	for _, want := range []string{"/a", "/b", "/c"} {
		start, end, _ := s.Scan(input, testMaxHead)
		if status := r.Parse(input[start:end]); status != 0 || string(r.Path) != want {
			t.Fatalf("status %d and path %q, want %q", status, r.Path, want)
		}
		input = input[end:]
	}
}

// Each case names the fields of Request that it is about.
func TestResults(t *testing.T) {
	type fields = map[string]any
	for head, want := range map[string]fields{
		withTarget("/a%20b?c?d"): {"Line": "GET /a%20b?c?d HTTP/1.1", "Method": Get, "MethodName": "GET", "Target": "/a%20b?c?d",
			"Path": "/a%20b", "Query": "c?d", "HasQuery": true, "Host": "h", "Minor": 1, "KeepAlive": true},
		withTarget("/a?"):                                                {"Path": "/a", "Query": "", "HasQuery": true},
		withTarget("//other/a"):                                          {"Path": "//other/a", "Host": "h", "HasQuery": false},
		withTarget("http://other:8/ten"):                                 {"Path": "/ten", "Host": "other:8"},
		withTarget("http://other?a/b"):                                   {"Path": "/", "Host": "other", "Query": "a/b"},
		"OPTIONS * HTTP/1.0\n\n":                                         {"Method": Options, "Path": "*"},
		"DELETE / HTTP/1.0\n\n":                                          {"Method": OtherKnown, "Minor": 0, "KeepAlive": false},
		"get / HTTP/1.7\nHost: h\n\n":                                    {"Method": Unknown, "Minor": 1, "KeepAlive": true},
		"GET / HTTP/1.0\nConnection: Keep-Alive\n\n":                     {"KeepAlive": true},
		"GET / HTTP/1.0\nExpect: 100-continue\n\n":                       {"ExpectContinue": false},
		get + "Connection: TE , Close\r\nConnection: keep-alive\r\n\r\n": {"KeepAlive": false},
		get + "Connection: closet\r\n\r\n":                               {"KeepAlive": true},
		post + "Content-Length: 7\r\nExpect: 100-Continue\r\n\r\n":       {"ContentLength": 7, "ExpectContinue": true, "Chunked": false},
		post + "Transfer-Encoding: chunked\r\n\r\n":                      {"ContentLength": 0, "Chunked": true},
		get + "range: a\nIF-RANGE:b\nIf-Match: c \nIf-None-Match: d\nIf-Modified-Since: e\nIf-Unmodified-Since: f\n" +
			"Accept-Encoding: g\nReferer: h\nUser-Agent: i\nRangy: j\n\n": {"Range": "a", "IfRange": "b", "IfMatch": "c", "IfNoneMatch": "d",
			"IfModifiedSince": "e", "IfUnmodifiedSince": "f", "AcceptEncoding": "g", "Referer": "h", "UserAgent": "i"},
		get + "If-Match: a\nAccept-Encoding: br\nRange: r\nif-match: b\nAccept-Encoding: gzip\nIf-Match: c\n\n": {
			"IfMatch": "a, b, c", "AcceptEncoding": "br, gzip", "Range": "r"},
		// This is refused, but a response to HEAD must still have no body.
		"HEAD /ten\r\n":           {"Method": Head, "Line": "HEAD /ten"},
		"\r\nHEAD /te":            {"Method": Head, "Line": "HEAD /te"},
		"HEAD / HTTP/2.0\r\n\r\n": {"Method": Head},
	} {
		r, _ := read(t, head)
		for name, value := range want {
			got := reflect.ValueOf(*r).FieldByName(name).Interface()
			if view, ok := got.([]byte); ok {
				got = string(view)
			}
			if fmt.Sprint(got) != fmt.Sprint(value) {
				t.Errorf("%q: %s is %v, want %v", head, name, got, value)
			}
		}
	}
}

func TestEmptyFieldIsPresent(t *testing.T) {
	if r, _ := read(t, get+"If-Match: \r\n\r\n"); r.IfMatch == nil || r.IfRange != nil {
		t.Errorf("If-Match is %#v and If-Range %#v", r.IfMatch, r.IfRange)
	}
}

func TestSkipValueAgreesWithTable(t *testing.T) {
	for _, filler := range []byte(" ~\t\x80\xff") {
		for c := range 256 {
			for at := range 19 {
				value := bytes.Repeat([]byte{filler}, 19)
				value[at] = byte(c)
				if got, want := skipValue(value, 0), skip(value, 0, valueByte); got != want {
					t.Fatalf("%q: stops at %d, want %d", value, got, want)
				}
			}
		}
	}
}

// acceptedOnlyHere lists the requests that this package accepts and net/http is expected to refuse.
// There is no list for the reverse, since net/http accepts much that a server must refuse, such as
// folded lines, a missing Host, and a length beside a coding.
func acceptedOnlyHere(r *Request) bool {
	// Escapes in a path are left to package resolve, and only the shape of a host in the target is
	// checked.
	if bytes.Contains(r.Path, []byte("%")) || r.Target[0] != '/' {
		return true
	}
	lengths, codings := 0, 0
	for name, value := range r.Fields() {
		// RFC 9110 lets these be lists, with empty members or one number spelled two ways.
		if EqualFold(name, "content-length") {
			lengths += 1 + bytes.Count(value, []byte(","))
		}
		if EqualFold(name, "transfer-encoding") {
			codings += 1 + bytes.Count(value, []byte(","))
		}
	}
	return lengths > 1 || codings > 1
}

func compareWithNetHTTP(t *testing.T, head []byte, r *Request) {
	source := bufio.NewReaderSize(bytes.NewReader(head), len(head))
	want, err := http.ReadRequest(source)
	if err != nil {
		if !acceptedOnlyHere(r) {
			t.Fatalf("accepted, but net/http says: %v", err)
		}
		return
	}
	if source.Buffered() != 0 {
		t.Fatalf("net/http ends the head %d bytes earlier", source.Buffered())
	}
	ours := fmt.Sprintf("%s %s %t %d %t", r.MethodName, r.Target, r.KeepAlive, r.ContentLength, r.Chunked)
	theirs := fmt.Sprintf("%s %s %t %d %t", want.Method, want.RequestURI, !want.Close, max(want.ContentLength, 0), want.TransferEncoding != nil)
	if ours != theirs {
		t.Fatalf("got %s; net/http has %s", ours, theirs)
	}
	if r.Target[0] == '/' && (string(r.Host) != want.Host || string(r.Query) != want.URL.RawQuery) {
		t.Fatalf("host %q and query %q; net/http has %q and %q", r.Host, r.Query, want.Host, want.URL.RawQuery)
	}
	for name, value := range map[string][]byte{
		"Range": r.Range, "If-Range": r.IfRange, "If-Match": r.IfMatch, "If-None-Match": r.IfNoneMatch,
		"If-Modified-Since": r.IfModifiedSince, "If-Unmodified-Since": r.IfUnmodifiedSince,
		"Accept-Encoding": r.AcceptEncoding, "Referer": r.Referer, "User-Agent": r.UserAgent,
	} {
		if lines := want.Header[name]; string(value) != strings.Join(lines, ", ") || (value == nil) != (lines == nil) {
			t.Fatalf("%s is %q; net/http has %q", name, value, lines)
		}
	}
	header := http.Header{}
	for name, value := range r.Fields() {
		header.Add(string(name), string(value))
	}
	for name, lines := range want.Header {
		rewritten := name == "Content-Length" || name == "Cache-Control"
		if !rewritten && !slices.Equal(header[name], lines) {
			t.Fatalf("Fields gives %s as %q; net/http has %q", name, header[name], lines)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, heads := range headsByStatus {
		for _, head := range heads {
			f.Add([]byte(head), uint8(0), uint16(1000))
		}
	}
	f.Add([]byte(get+"If-Match: a\nRange: b\nIf-Match:\nIf-Range: c\nRange: d\nConnection: a,close\n\n"), uint8(6), uint16(200))
	f.Fuzz(func(t *testing.T, input []byte, step uint8, limit uint16) {
		maxHead, original := int(limit)+1, bytes.Clone(input)
		v := scan(input, len(input), maxHead)
		if split := scan(input, int(step)+1, maxHead); split != v {
			t.Fatalf("whole gives %v, split %v", v, split)
		}
		if v.end > maxHead || v.end == 0 && v.status == 0 && len(input) >= maxHead {
			t.Fatalf("%v ignores the limit", v)
		}
		var r Request
		// This request must not affect the next.
		r.Parse([]byte(post + "Content-Length: 1\nRange: a\nRange: b\nReferer: c\n\n"))
		if v.end == 0 {
			if r.Parse(input[v.start:max(v.start, min(len(input), maxHead))]) == 0 {
				t.Fatalf("Parse accepts what Scan does not: %v", v)
			}
			return
		}
		if r.Parse(input[v.start:v.end]) == 0 {
			compareWithNetHTTP(t, input[v.start:v.end], &r)
		}
		if !bytes.Equal(input, original) {
			t.Fatal("the input was changed")
		}
	})
}

func TestNoAllocation(t *testing.T) {
	var s Scanner
	var r Request
	for _, head := range []string{browserHead, withTarget("http://h"), get + "If-Match: a\nIf-Match: b\n\n", get + "X : y\n\n"} {
		input := []byte(head)
		if n := testing.AllocsPerRun(10, func() {
			start, end, _ := s.Scan(input, testMaxHead)
			r.Parse(input[start:end])
		}); n != 0 {
			t.Errorf("%q: %v allocations", head, n)
		}
	}
}

func BenchmarkScanAndParse(b *testing.B) {
	for name, head := range map[string]string{"minimal": withHost("127.0.0.1:8080"), "browser": browserHead} {
		b.Run(name, func(b *testing.B) {
			var s Scanner
			var r Request
			input := []byte(head)
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				start, end, _ := s.Scan(input, testMaxHead)
				r.Parse(input[start:end])
			}
		})
	}
}
