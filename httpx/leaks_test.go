package httpx_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

// The tests here count what the whole process holds, so they run alone.

func descriptors(t *testing.T) []int {
	t.Helper()
	list, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		testenv.Missing(t, "needs /proc: %v", err)
	}
	var fds []int
	for _, entry := range list {
		fd, _ := strconv.Atoi(entry.Name())
		fds = append(fds, fd)
	}
	return fds
}

// openDescriptors counts descriptors by kind, such as "socket", or by path.
func openDescriptors(t *testing.T) map[string]int {
	t.Helper()
	kinds := make(map[string]int)
	for _, fd := range descriptors(t) {
		if target, err := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); err == nil {
			kind, _, _ := strings.Cut(target, ":[")
			kinds[kind]++
		}
	}
	return kinds
}

func awaitHeld(t *testing.T, want map[string]int) {
	t.Helper()
	var got map[string]int
	defer func() {
		if !maps.Equal(got, want) {
			t.Logf("descriptors are %v, were %v", got, want)
		}
	}()
	testenv.Eventually(t, "descriptors are back", func() bool {
		got = openDescriptors(t)
		return maps.Equal(got, want)
	})
}

// stage is how far a client gets: what it sends, and how much it then reads.
type stage struct {
	send string
	read int64
}

var stages = []stage{
	{"", 0},
	{"GET /te", 0},
	{"GET /ten HTTP/1.1\r\nA: " + strings.Repeat("a", 20_000), 0},
	{"nonsense\r\n\r\n", 1},
	{head("GET", "/ten"), 0},
	{head("GET", "/ten"), 1},
	{head("GET", "/missing"), 0},
	{head("GET", "/link"), 0},
	{head("GET", "/a.js", "Accept-Encoding: br, gzip"), 0},
	{strings.Repeat(head("GET", "/ten"), 100) + "GET", 1},
	{head("GET", "/big"), 0},
	{head("GET", "/big") + head("GET", "/big"), 100_000},
	{head("GET", "/big", "Range: bytes=0-9,100-5000000,-5"), 1000},
	{head("GET", "/cold"), 0},
	{head("GET", "/cold"), 1000},
	{head("GET", "/"), 0},
	{head("PUT", "/ten", "Content-Length: 99") + "abc", 1},
	{head("POST", "/h", "Content-Length: 99") + "abc", 0},
	{head("POST", "/h", "Content-Length: 99", "Expect: 100-continue"), 1},
	{chunkedPost + "5\r\nab", 0},
	{head("GET", "/h"), 0},
	{head("GET", "/h"), 50_000},
}

// disconnectAt takes a client to a stage, and then closes or resets its connection.
func (f *fixture) disconnectAt(s stage, reset bool) error {
	c, err := f.connect(16 << 10)
	if err != nil {
		return err
	}
	defer c.close()
	if reset {
		defer c.reset()
	}
	if err := c.write(s.send); err != nil {
		return err
	}
	_, err = io.CopyN(io.Discard, c.in, s.read)
	return err
}

// startStages starts a server for the stages, and returns its count of running handlers.
func (f *fixture) startStages() *atomic.Int64 {
	f.write("big", noise())
	f.write("cold", noise())
	f.evict("cold", 0)
	f.writeEncodings("a.js")
	f.link("link", "ten")
	running := new(atomic.Int64)
	cfg := route("/h", func(w http.ResponseWriter, r *http.Request) {
		running.Add(1)
		defer running.Add(-1)
		_, err := io.Copy(io.Discard, r.Body)
		for err == nil {
			_, err = io.WriteString(w, noise()[:10_000])
		}
	})
	cfg.AccessLog = io.Discard
	cfg.Conn.MaxConns = 64 // With few slots each is reused often, and a leaked one is noticed.
	f.start(cfg)
	return running
}

func TestVanishingClientsLeaveNothingBehind(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		rounds := 100
		if f.cert != nil { // Handshakes take most of the test's time.
			rounds, f.cert.Client.CurvePreferences = 50, []tls.CurveID{tls.CurveP256}
		}
		running := f.startStages()
		before, goroutines, logged := openDescriptors(t), runtime.NumGoroutine(), f.errorLog.String()

		bystander := f.dial()
		for round := 0; round < rounds && !t.Failed(); round++ {
			var crowd sync.WaitGroup
			for _, s := range stages {
				crowd.Go(func() {
					if err := f.disconnectAt(s, round%2 == 0); err != nil {
						t.Errorf("%.60q: %v", s.send, err)
					}
				})
			}
			// A late completion for a reused slot or buffer would show here.
			bystander.ask("GET", "/big", rangeField(span{round, round + 300_000})).is(206, noise()[round:round+300_001])
			crowd.Wait()
			f.evict("cold", 0)
		}
		bystander.close()

		for _, c := range f.occupy(f.Info().MaxConns) {
			c.close()
		}
		f.awaitIdle()
		testenv.Eventually(t, "sockets are back", func() bool { return openDescriptors(t)["socket"] == before["socket"] })
		testenv.Eventually(t, "every handler has returned", func() bool { return running.Load() == 0 })
		// Pools may keep some workers, but not one for each round.
		testenv.Eventually(t, "goroutines are back", func() bool { return runtime.NumGoroutine() < goroutines+rounds/2 })
		f.stop() // This empties the cache of files, and cannot close a descriptor that has leaked.
		testenv.Eventually(t, "no new descriptor is left", func() bool {
			for kind, count := range openDescriptors(t) {
				if count > before[kind] {
					return false
				}
			}
			return true
		})
		if after := f.errorLog.String(); after != logged {
			t.Error("clients that left were logged as errors")
		}
	})
}

func TestShutdownReleasesEverything(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		// The first server makes the runtime open descriptors of its own.
		first := &fixture{t: t, engine: f.engine, root: f.root}
		first.start(httpx.Config{})
		first.expectTen("/ten")
		first.stop()
		before := openDescriptors(t)

		running := f.startStages()
		var clients []*client
		for _, s := range stages {
			c := f.dial()
			c.send(s.send)
			_, err := io.CopyN(io.Discard, c.in, s.read)
			f.must(err)
			clients = append(clients, c)
		}
		if await(t, "Shutdown returns", f.shutdown(0)) == nil {
			t.Error("Shutdown cut downloads off and returned no error")
		}
		for _, c := range clients {
			c.close()
		}
		awaitHeld(t, before)
		testenv.Eventually(t, "every handler has returned", func() bool { return running.Load() == 0 })
	})
}
