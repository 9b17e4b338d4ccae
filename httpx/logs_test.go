package httpx_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// serveLogged is serve with an access log for body to read.
func serveLogged(t *testing.T, cfg httpx.Config, body func(*testing.T, *fixture, *logBuffer)) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		var log logBuffer
		cfg.AccessLog = &log
		f.start(cfg)
		body(t, f, &log)
	})
}

const quoted = `"((?:[^"\\]|\\.)*)"`

var combinedLine = regexp.MustCompile(`^127\.0\.0\.1 - - \[(.+?)\] ` + quoted + ` (\d{3}) (\d+|-) ` + quoted + ` ` + quoted + `$`)

type logEntry struct {
	request        string
	status, bytes  int
	referer, agent string
}

func parseCombined(t *testing.T, line string) logEntry {
	t.Helper()
	m := combinedLine.FindStringSubmatch(line)
	if m == nil {
		t.Fatalf("%q is not in the combined format", line)
	}
	if at, err := time.Parse("02/Jan/2006:15:04:05 -0700", m[1]); err != nil || time.Since(at).Abs() > 10*time.Minute {
		t.Errorf("%q has the wrong time", line)
	}
	status, _ := strconv.Atoi(m[3])
	bytes, _ := strconv.Atoi(m[4])
	return logEntry{m[2], status, bytes, m[5], m[6]}
}

func TestCombinedLog(t *testing.T) {
	teapot := func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "tea", http.StatusTeapot) }
	serveLogged(t, route("/route", teapot), func(t *testing.T, f *fixture, log *logBuffer) {
		f.write("big", noise())
		c := f.dial()
		c.ask("GET", "/ten?a=b", "Referer: http://from/", "User-Agent: agent/1")
		c.ask("HEAD", "/ten")
		c.ask("GET", "/ten?range", "Range: bytes=-3")
		c.ask("GET", "/big")
		c.ask("GET", "/route")
		missing := c.ask("GET", "/missing")
		want := []logEntry{
			{"GET /ten?a=b " + f.proto(), 200, 10, "http://from/", "agent/1"},
			{"HEAD /ten " + f.proto(), 200, 0, "-", "-"},
			{"GET /ten?range " + f.proto(), 206, 3, "-", "-"},
			{"GET /big " + f.proto(), 200, len(noise()), "-", "-"},
			{"GET /route " + f.proto(), 418, 4, "-", "-"},
			{"GET /missing " + f.proto(), 404, len(missing.body), "-", "-"},
		}
		for _, entry := range want {
			if got := parseCombined(t, log.awaitLine(t, entry.request)); got != entry {
				t.Errorf("logged %+v, want %+v", got, entry)
			}
		}
		malformed := "nonsense\r\n\r\n"
		if f.isHTTP2() { // Fields that are no request at all get a reset, which is not logged.
			malformed = head("GET", "/t n")
		}
		c.exchange(malformed).status(400)
		c.close()
		f.stop()
		parseCombined(t, log.awaitLine(t, `" 400 `))
		if n := strings.Count(log.String(), "\n"); n != len(want)+1 {
			t.Errorf("%d lines for %d requests:\n%s", n, len(want)+1, log)
		}
	})
}

func TestJSONLog(t *testing.T) {
	serveLogged(t, httpx.Config{LogFormat: httpx.LogJSON}, func(t *testing.T, f *fixture, log *logBuffer) {
		const agent = "a \"quoted\\\" \tagent"
		f.get("/ten", "Range: bytes=-7", "User-Agent: "+agent, "Referer: \xff\xc2")
		line := log.awaitLine(t, "/ten")
		var entry map[string]any
		f.must(json.Unmarshal([]byte(line), &entry))
		values := make(map[any]bool)
		for _, value := range entry {
			values[value] = true
		}
		for _, want := range []any{"127.0.0.1", "GET", "/ten", 206.0, 7.0, agent} {
			if !values[want] {
				t.Errorf("no field is %#v in %s", want, line)
			}
		}
	})
}

func TestClientBytesAreEscapedInEveryLog(t *testing.T) {
	for _, format := range []httpx.LogFormat{httpx.LogCombined, httpx.LogJSON} {
		t.Run(string(format), func(t *testing.T) {
			serveLogged(t, httpx.Config{LogFormat: format}, func(t *testing.T, f *fixture, log *logBuffer) {
				const name = "link\n\x1b[2J\xff"
				f.link(name, "../outside")
				f.get("/" + encodeEveryByte(name)).status(403)
				f.get("/\"\\\xff\xc2\x9b", "User-Agent: \" 200 \"\t\xff\\", "Referer: \xc2\x9b\"").status(404)
				if f.isHTTP2() { // NUL and CR in a field get a reset, which is not logged.
					f.get("/\x1b[2J\t.").status(400)
				} else {
					f.get("/\x1b[2J\x00\r").status(400)
				}
				f.stop()

				f.errorLog.awaitLine(t, "--symlinks")
				for line := range strings.Lines(log.String() + f.errorLog.String()) {
					if strings.ContainsAny(line, "\x00\x1b\r\t\u009b") || strings.ToValidUTF8(line, "") != line {
						t.Errorf("raw bytes in %q", line)
					}
				}
				lines := strings.Split(strings.TrimSuffix(log.String(), "\n"), "\n")
				if len(lines) != 3 {
					t.Errorf("want 3 lines, got %q", lines)
				}
				for _, line := range lines {
					if format == httpx.LogCombined {
						parseCombined(t, line)
					} else if !json.Valid([]byte(line)) {
						t.Errorf("%q is not JSON", line)
					}
				}
			})
		})
	}
}

func TestDroppedDownloadIsLoggedWithWhatWasSent(t *testing.T) {
	serveLogged(t, httpx.Config{}, func(t *testing.T, f *fixture, log *logBuffer) {
		const taken = 2 << 20
		f.sparse("huge", 1<<30)
		before := f.errorLog.String()
		c, r := f.stall("/huge")
		_, err := io.CopyN(io.Discard, r.Body, taken)
		f.must(err)
		c.close()
		if got := parseCombined(t, log.awaitLine(t, "/huge")); got.status != 200 || got.bytes < taken || got.bytes > 32<<20 {
			t.Errorf("the client took %d bytes; logged %+v", taken, got)
		}
		f.stop()
		if after := f.errorLog.String(); after != before {
			t.Errorf("the error log has %s", after)
		}
	})
}

// gatedLog blocks every write until it is opened.
type gatedLog struct {
	logBuffer
	gate chan struct{}
	open func()
}

func newGatedLog() *gatedLog {
	gate := make(chan struct{})
	return &gatedLog{gate: gate, open: sync.OnceFunc(func() { close(gate) })}
}

func (g *gatedLog) Write(p []byte) (int, error) {
	<-g.gate
	return g.logBuffer.Write(p)
}

var droppedCount = regexp.MustCompile(`dropped.*?=(\d+)`)

func TestBlockedAccessLogDropsAndCounts(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		const requests = 3000
		log := newGatedLog()
		defer log.open()
		f.start(httpx.Config{AccessLog: log})
		c := f.dial()
		for range requests {
			c.ask("GET", "/ten?"+strings.Repeat("a", 4000)).is(200, ten)
		}
		c.close()
		log.open()
		f.stop()

		dropped := 0
		for _, match := range droppedCount.FindAllStringSubmatch(f.errorLog.String(), -1) {
			n, _ := strconv.Atoi(match[1])
			dropped += n
		}
		if written := strings.Count(log.String(), "\n"); dropped == 0 || written+dropped != requests {
			t.Errorf("of %d lines, %d were written and %d reported dropped", requests, written, dropped)
		}
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("the disk is full") }

func TestFailingAccessLogIsReported(t *testing.T) {
	serve(t, httpx.Config{AccessLog: fullDisk{}}, func(t *testing.T, f *fixture) {
		f.expectTen("/ten")
		f.errorLog.awaitLine(t, "the disk is full")
		f.expectTen("/ten")
	})
}

func TestBlockedErrorLogDoesNotStopServing(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		log := newGatedLog()
		defer log.open()
		f.link("out", "../outside")
		f.start(httpx.Config{Conn: conn.Config{Log: slog.New(slog.NewTextHandler(log, nil))}})
		c := f.dial()
		for i := range 2000 {
			c.ask("GET", fmt.Sprint("/out/", i)).status(403)
		}
		c.expectUsable()
		log.open()
		log.awaitLine(t, "--symlinks")
	})
}
