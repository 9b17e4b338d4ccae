package plan

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"unsafe"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

const (
	tenBytes = "0123456789"
	tenTag   = `"2ebc98a1-5-a"`
	tenDate  = "Sun, 06 Nov 1994 08:49:37 GMT"
	earlier  = "Sun, 06 Nov 1994 08:49:36 GMT"
	later    = "Sun, 06 Nov 1994 08:49:38 GMT"
	nowDate  = "Tue, 14 Nov 2023 22:13:20 GMT"
)

var (
	ten = File{Size: 10, ModTime: 784111777, ModNanos: 5, Type: "text/plain"}
	now = func() *Clock {
		var c Clock
		c.Set(1700000000)
		return &c
	}()
)

// request parses a request with the given field lines, separated by LF.
func request(t testing.TB, method, fields string) *parse.Request {
	t.Helper()
	r := new(parse.Request)
	if status := r.Parse([]byte(method + " /ten HTTP/1.0\n" + fields + "\n\n")); status != 0 {
		t.Fatalf("%q: status %d", fields, status)
	}
	return r
}

type answer struct {
	*http.Response
	head, body string
}

// run sends the plan as HTTP/1.1, and has net/http read what it would send.
func run(t *testing.T, p *Response, method, content string) answer {
	t.Helper()
	var planned Head
	p.FillHead(&planned, now)
	date, others, _ := bytes.Cut(planned.Fields.Lines(), []byte("\r\n"))
	wire := fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n%s\r\n", planned.Status, http.StatusText(planned.Status), date)
	if planned.Length != message.NoContent {
		wire = fmt.Appendf(wire, "Content-Length: %d\r\n", planned.Length)
	}
	wire = append(wire, others...)
	head := string(wire)
	wire = append(wire, "\r\n"...)
	for !p.Done() {
		var span Span
		wire, span, _ = p.Next(wire)
		wire = append(wire, content[span.Offset:][:span.Length]...)
	}
	if text, _, ok := p.Next(wire); ok || len(text) != len(wire) {
		t.Fatal("Next goes on after Done")
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(wire)), &http.Request{Method: method})
	if err != nil {
		t.Fatalf("%q: %v", wire, err)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil || string(body) != string(wire[len(head)+2:]) || int64(len(body)) != p.Length || response.StatusCode != p.Status {
		t.Fatalf("%q: planned status %d and length %d; read %q, %v", wire, p.Status, p.Length, body, err)
	}
	return answer{response, head, string(body)}
}

// reused is shared by every test, so that state left from an earlier plan causes a failure.
var reused Response

func serve(t *testing.T, method, fields string, f File, content string) answer {
	t.Helper()
	reused.File(request(t, method, fields), f, now)
	return run(t, &reused, method, content)
}

func get(t *testing.T, fields string, f File) answer {
	t.Helper()
	return serve(t, http.MethodGet, fields, f, tenBytes)
}

func lines(text ...string) string { return strings.Join(text, "\r\n") + "\r\n" }

func TestFileHeads(t *testing.T) {
	const date, text = "Date: " + nowDate, "Content-Type: text/plain; charset=utf-8"
	common := lines("Last-Modified: "+tenDate, "ETag: "+tenTag, "Accept-Ranges: bytes", "X-Content-Type-Options: nosniff")
	for fields, want := range map[string]string{
		"": lines("HTTP/1.1 200 OK", date, "Content-Length: 10", "Content-Type: text/plain") + common,
		"Range: bytes=2-4": lines("HTTP/1.1 206 Partial Content", date, "Content-Length: 3", "Content-Type: text/plain") +
			common + lines("Content-Range: bytes 2-4/10"),
		"If-None-Match: *": lines("HTTP/1.1 304 Not Modified", date, "ETag: "+tenTag),
		`If-Match: "x"`:    lines("HTTP/1.1 412 Precondition Failed", date, "Content-Length: 24", text),
		"Range: bytes=10-": lines("HTTP/1.1 416 Requested Range Not Satisfiable", date, "Content-Length: 36", text,
			"Accept-Ranges: bytes", "Content-Range: bytes */10"),
	} {
		if got := get(t, fields, ten).head; got != want {
			t.Errorf("%q: got\n%swant\n%s", fields, got, want)
		}
		varying := ten
		varying.Varies = true
		if got := get(t, fields, varying).head; got != want+lines("Vary: Accept-Encoding") {
			t.Errorf("%q of a file with precompressed variants: got\n%s", fields, got)
		}
		if strings.HasPrefix(fields, "Range") {
			want = get(t, "", ten).head
		}
		if got := serve(t, http.MethodHead, fields, ten, ""); got.head != want {
			t.Errorf("HEAD with %q: got\n%swant\n%s", fields, got.head, want)
		}
	}
}

func TestPlain(t *testing.T) {
	for _, c := range []struct {
		status             int
		body, field, value string
	}{
		{204, "", "Allow", "GET, HEAD, OPTIONS"},
		{204, "", "Content-Length", ""},
		{301, "301 Moved Permanently\n", "Date", nowDate},
		{404, "404 Not Found\n", "Content-Type", "text/plain; charset=utf-8"},
		{405, "405 Method Not Allowed\n", "Allow", "GET, HEAD, OPTIONS"},
		{503, "503 Service Unavailable\n", "Retry-After", "1"},
		{599, "599 \n", "Vary", ""},
	} {
		get(t, "Range: bytes=0-0,2-2", File{Size: 10, Varies: true})
		reused.Plain(nil, c.status)
		got := run(t, &reused, http.MethodGet, "")
		if got.body != c.body || got.Header.Get(c.field) != c.value {
			t.Errorf("got\n%s\n%s", got.head, got.body)
		}
		reused.Plain(&parse.Request{Method: parse.Head}, c.status)
		if head := run(t, &reused, http.MethodHead, "").head; head != got.head {
			t.Errorf("HEAD gets\n%s", head)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	buffer := make([]byte, 0, 1024)
	var p Response
	for _, fields := range []string{
		"Accept-Encoding: gzip;q=0.5, br", "Range: bytes=1-\nIf-Range: " + tenTag, "Range: bytes=1-2,4-5", "Range: bytes=10-",
		`If-None-Match: "a", ` + tenTag, "If-Modified-Since: " + tenDate, "If-Modified-Since: soon",
	} {
		r := request(t, http.MethodGet, fields)
		if n := testing.AllocsPerRun(10, func() { planAndSend(&p, r, buffer) }); n != 0 {
			t.Errorf("%q: %v allocations", fields, n)
		}
	}
	if size := unsafe.Sizeof(p); size > 128 {
		t.Errorf("a Response takes %d bytes, in each of many connections", size)
	}
}

var reusedHead Head

func planAndSend(p *Response, r *parse.Request, buffer []byte) {
	Encodings(r.AcceptEncoding)
	p.File(r, ten, now)
	p.FillHead(&reusedHead, now)
	for !p.Done() {
		p.Next(buffer)
	}
}

func BenchmarkResponse(b *testing.B) {
	for name, fields := range map[string]string{
		"200": "", "206": "Range: bytes=2-5", "304": "If-Modified-Since: " + tenDate, "encodings": "Accept-Encoding: gzip, deflate, br, zstd",
	} {
		b.Run(name, func(b *testing.B) {
			var p Response
			r, buffer := request(b, http.MethodGet, fields), make([]byte, 0, 1024)
			for b.Loop() {
				planAndSend(&p, r, buffer)
			}
		})
	}
}

func BenchmarkValidators(b *testing.B) {
	buffer := make([]byte, 0, 128)
	f := File{Size: 4096, ModTime: 1700000000, ModNanos: 987654321}
	for b.Loop() {
		f.appendTag(appendDate(buffer, f.ModTime))
	}
}

func TestAReusedHeadEqualsANewOne(t *testing.T) {
	other, tomorrow := ten, *now
	other.ModNanos++
	tomorrow.Set(now.unix + 86400)
	random := rand.New(rand.NewPCG(1, 2))
	conditions := []string{"", "Range: bytes=2-5", "Range: bytes=3-6", "Range: bytes=0-0,8-9", "Range: bytes=20-", "If-None-Match: " + tenTag}
	var reused Head
	for range 2000 {
		var p Response
		var fresh Head
		clock := []*Clock{now, &tomorrow}[random.IntN(2)]
		p.File(request(t, http.MethodGet, conditions[random.IntN(len(conditions))]), []File{ten, other}[random.IntN(2)], clock)
		p.FillHead(&reused, clock)
		p.FillHead(&fresh, clock)
		if reused.Status != fresh.Status || reused.Length != fresh.Length || !bytes.Equal(reused.Fields.Lines(), fresh.Fields.Lines()) {
			t.Fatalf("reused:\n%s\nnew:\n%s", reused.Fields.Lines(), fresh.Fields.Lines())
		}
		reused.Fields.Add("Set-Cookie", "for=one-response")
	}
}
