package accesslog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	const start = `::1 - ada l [29/Dec/2026:10:00:00 +0000] `
	name := filepath.Join(t.TempDir(), "log")
	text := "\ufeff" + strings.Join([]string{
		start + `"GET /a%20b/\xC3\xA9\x22?v=1 HTTP/1.1" 200 12 "-" "curl"`,
		``,
		`example.org:443 10.0.0.1 - - [29/Dec/2026:10:00:00 +0000] "GET /../d/ HTTP/2.0" 200 -`,
		`{"client":"10.0.0.2","method":"GET","target":"/c","status":206,"bytes":5000000}`,
		`{"remote_addr":"10.0.0.3","request":"GET /c HTTP/1.1","status":"206","body_bytes_sent":"7","http_range":"bytes=9-15"}`,
		start + `"HEAD / HTTP/1.1" 200 0`,
		start + `"GET /gone HTTP/1.1" 404 9`,
		start + `"\x16\x03" 400 0`,
		strings.Repeat("x", 3*maxLine),
		`{"client":`,
		`hello`,
		start + "\"GET / HTTP/1.1\" 200 1\r" + start,
	}, "\r\n")
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	log, err := Read(name)
	if err != nil {
		t.Fatal(err)
	}
	if want := []Request{
		{1, "::1", `/a b/é"`, 12, false, -1}, {3, "10.0.0.1", "/d/index.html", 0, false, -1},
		{4, "10.0.0.2", "/c", 5000000, true, -1}, {5, "10.0.0.3", "/c", 7, true, 9},
	}; !slices.Equal(log.Requests, want) {
		t.Errorf("got %v", log.Requests)
	}
	if want := []string{
		"2 lines not used: neither combined nor JSON (lines 10, 11)",
		"1 line not used: a carriage return within the line; lines must end in LF or CRLF (line 12)", "1 line not used: longer than 64 KiB (line 9)",
		"1 line not used: method HEAD (line 6)", "1 line not used: no method and target (line 8)", "1 line not used: status 404 (line 7)",
	}; !slices.Equal(log.Unused(), want) {
		t.Errorf("got %q", log.Unused())
	}
}
