package accesslog

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

var moment = time.Date(2024, 2, 29, 13, 55, 36, 7e6, time.UTC)

func entryFor(head string) *Entry {
	r := new(parse.Request)
	r.Parse([]byte(head))
	return &Entry{Client: netip.MustParseAddr("::ffff:192.0.2.1"), Time: moment, Duration: 12034 * time.Microsecond, Request: r, Status: 200, Bytes: 10}
}

func formatEntry(format Format, e *Entry) string {
	var r record
	r.read(appendRecord(nil, e))
	return string(new(formatter).appendLine(nil, format, &r))
}

func TestFormats(t *testing.T) {
	stamp := moment.Local().Format(" - - [02/Jan/2006:15:04:05 -0700] ")
	const start = `{"time":"2024-02-29T13:55:36.007Z","client":`
	for _, c := range []struct {
		entry          *Entry
		combined, json string
	}{{
		entryFor("GET /a?b HTTP/1.1\nHost: h\nReferer: r\nUser-Agent: \"é\\\xff\n\n"),
		"192.0.2.1" + stamp + `"GET /a?b HTTP/1.1" 200 10 "r" "\x22\xC3\xA9\x5C\xFF"`,
		start + `"192.0.2.1","method":"GET","target":"/a?b","protocol":"HTTP/1.1","host":"h","status":200,"bytes":10,` +
			`"duration_ms":12.034,"referer":"r","user_agent":"\"é\\\u00FF"}`,
	}, {
		&Entry{Client: netip.MustParseAddr("2001:db8::1"), Time: moment, Status: 400, Request: entryFor("GET /\x1b[2J\r\n").Request},
		"2001:db8::1" + stamp + `"GET /\x1B[2J" 400 0 "-" "-"`,
		start + `"2001:db8::1","method":"GET","target":"/\u001B[2J","protocol":"","host":"","status":400,"bytes":0,` +
			`"duration_ms":0.000,"referer":"","user_agent":""}`,
	}, {
		&Entry{Time: moment, Status: 408},
		"-" + stamp + `"-" 408 0 "-" "-"`,
		start + `"","method":"","target":"","protocol":"","host":"","status":408,"bytes":0,"duration_ms":0.000,"referer":"","user_agent":""}`,
	}} {
		for format, want := range map[Format]string{Combined: c.combined, JSON: c.json} {
			if got := formatEntry(format, c.entry); got != want+"\n" {
				t.Errorf("got  %swant %s", got, want)
			}
		}
	}
}

func TestClientBytesAreEscaped(t *testing.T) {
	texts := []string{"\u2028\u202e\u0085", "\U000e0001😀", "\xe2\x80", "\ufffd"}
	for c := range 256 {
		texts = append(texts, string([]byte{'a', byte(c), 'b'}))
	}
	unprintable := func(line string) bool {
		return !utf8.ValidString(line) || strings.ContainsFunc(line[:len(line)-1], func(r rune) bool { return !unicode.IsPrint(r) })
	}
	for _, text := range texts {
		view := []byte(text)
		e := &Entry{Request: &parse.Request{Line: view, Host: view, Referer: view, UserAgent: view}}
		if line := formatEntry(Combined, e); unprintable(line) || strings.Count(line, `"`) != 6 {
			t.Errorf("%q gives %q", text, line)
		}
		var got struct{ Referer string }
		line := formatEntry(JSON, e)
		if err := json.Unmarshal([]byte(line), &got); err != nil || unprintable(line) || utf8.ValidString(text) && got.Referer != text {
			t.Errorf("%q gives %q: %v", text, line, err)
		}
	}
}

func TestLargestRecordFits(t *testing.T) {
	long := make([]byte, 1<<17)
	e := &Entry{Client: netip.IPv6Loopback(), Request: &parse.Request{Line: long, Host: long, Referer: long, UserAgent: long}}
	if size := len(appendRecord(nil, e)); size > maxRecord {
		t.Errorf("a record takes %d bytes", size)
	}
}

func BenchmarkFormat(b *testing.B) {
	var r record
	r.read(appendRecord(nil, entryFor(typicalHead)))
	for name, format := range map[string]Format{"combined": Combined, "json": JSON} {
		b.Run(name, func(b *testing.B) {
			var f formatter
			var line []byte
			for b.Loop() {
				line = f.appendLine(line[:0], format, &r)
			}
		})
	}
}
