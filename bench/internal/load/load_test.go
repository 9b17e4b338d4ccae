package load

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/ringserve/ringserve/bench/internal/content"
)

// mock calls answer for each request, until it returns false.
func mock(t *testing.T, answer func(net.Conn) bool) netip.AddrPort {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() {
				defer c.Close()
				for r := bufio.NewReader(iotest.HalfReader(c)); ; {
					if _, err := http.ReadRequest(r); err != nil || !answer(c) {
						return
					}
				}
			}()
		}
	}()
	return netip.MustParseAddrPort(l.Addr().String())
}

func body(path string, size int) []byte {
	p := make([]byte, size)
	content.Of(path).Fill(p, 0)
	return p
}

func reply(status, length int, body []byte) []byte {
	return fmt.Appendf(nil, "HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s", status, length, body)
}

// once runs clients that leave when they are done, so no test depends on time.
func once(t *testing.T, addr netip.AddrPort, g Group, size int) *Result {
	g.Once, g.Targets = true, []Target{{Path: "/f", Size: int64(size), Checked: true}}
	results, err := Run(t.Context(), Plan{Addr: addr, Groups: []Group{g}, Duration: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestFaultsAreCaught(t *testing.T) {
	const small, large = 1000, 32 << 20
	good, spoiled := body("/f", small), body("/f", large)
	clear(spoiled[1<<20 : large-1<<20]) // This corrupts only the part that is normally discarded.
	for _, c := range []struct {
		want  string
		size  int
		reply []byte
	}{
		{wrongStatus + ` "404"`, small, reply(404, small, good)},
		{wrongLength, small, reply(200, small-1, good[1:])},
		{wrongLength, small, reply(200, small, append(good[:small:small], 'x'))},
		{cutShort, small, reply(200, small, good[:small-1])},
		{wrongContent, small, reply(200, small, body("/other", small))},
		{wrongContent, large, reply(200, large, spoiled)},
		{noLength, small, []byte("HTTP/1.1 200 OK\r\n\r\n")},
		{malformed, small, []byte("hello\r\n\r\n")},
	} {
		t.Run(c.want, func(t *testing.T) {
			addr := mock(t, func(conn net.Conn) bool { _, _ = conn.Write(c.reply); return false })
			if r := once(t, addr, Group{Clients: 8}, c.size); r.Errors[c.want] == 0 || r.Failures() != r.Errors[c.want] {
				t.Errorf("errors are %v", r.Errors)
			}
		})
	}
}

func TestSoundResponsesAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		Group
		size, piece int
	}{
		"empty":            {Group{Clients: 2, Depth: 1}, 0, 1000},
		"a byte at a time": {Group{Clients: 2, Depth: 3}, 100, 1},
		"pipelined":        {Group{Clients: 5, Depth: 16, Threads: 2}, 1000, 1 << 20},
		"large":            {Group{Clients: 3, Depth: 2}, 8<<20 + 1, 1 << 20},
		"slow":             {Group{Clients: 2, Depth: 1, ReadRate: 1 << 20}, 20_000, 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			whole := reply(200, c.size, body("/f", c.size))
			addr := mock(t, func(conn net.Conn) bool {
				for at := 0; at < len(whole); at += c.piece {
					_, _ = conn.Write(whole[at:min(at+c.piece, len(whole))])
				}
				return true
			})
			r, want := once(t, addr, c.Group, c.size), int64(c.Clients*c.Depth)
			if r.Failures() != 0 || r.Responses != want || r.Bytes != want*int64(c.size) || r.Latency.Count() != want {
				t.Errorf("%d responses, %d bytes, errors %v", r.Responses, r.Bytes, r.Errors)
			}
		})
	}
}

func TestClientsApartHaveTheirOwnAddresses(t *testing.T) {
	var seen sync.Map
	var distinct atomic.Int64
	addr := mock(t, func(conn net.Conn) bool {
		if _, again := seen.LoadOrStore(conn.RemoteAddr().(*net.TCPAddr).IP.String(), true); !again {
			distinct.Add(1)
		}
		_, _ = conn.Write(reply(200, 0, nil))
		return true
	})
	once(t, addr, Group{Clients: 260, OwnAddress: true}, 0)
	if distinct.Load() != 260 {
		t.Errorf("%d addresses", distinct.Load())
	}
}

func TestUnansweredRequestsCountFromWhenTheyWereDue(t *testing.T) {
	w := worker{Group: Group{Interval: 10 * time.Millisecond}, clients: []client{{due: time.Second}}}
	var r Result
	w.report(&r, 0, 2*time.Second)
	if r.Latency.Count() != 100 || r.Latency.Quantile(1) != time.Second {
		t.Errorf("%d latencies, up to %v", r.Latency.Count(), r.Latency.Quantile(1))
	}
}

func TestTargetsAreDrawnByZipfsLaw(t *testing.T) {
	const count, draws = 1000, 1_000_000
	for _, exponent := range []float64{0, 0.9} {
		var drawn [count]float64
		total := 0.0
		for i := range draws {
			drawn[zipfIndex(float64(i)/draws, count, exponent)]++
		}
		for i := range count {
			total += math.Pow(float64(i+1), -exponent)
		}
		for i, got := range drawn {
			tolerance := 0.02
			if i == 0 {
				tolerance = 0.1
			}
			if want := draws * math.Pow(float64(i+1), -exponent) / total; math.Abs(got/want-1) > tolerance {
				t.Fatalf("with exponent %v, rank %d was drawn %v times, want %.0f", exponent, i+1, got, want)
			}
		}
	}
}

func TestRangesAreChecked(t *testing.T) {
	const size, length = 1 << 20, 64 << 10
	for shift, want := range []map[string]int64{{}, {wrongContent: 4}} {
		file := body("/f", size+shift)[shift:]
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "f", time.Time{}, bytes.NewReader(file))
		}))
		defer server.Close()
		r := once(t, netip.MustParseAddrPort(server.Listener.Addr().String()), Group{Clients: 4, Random: true, Range: length}, size)
		if !maps.Equal(r.Errors, want) || shift == 0 && (r.Bytes != 4*length || r.Small.Count() != 4) {
			t.Errorf("with the file shifted by %d: %d bytes, errors %v", shift, r.Bytes, r.Errors)
		}
	}
}

func TestReplayKeepsClientsAndRanges(t *testing.T) {
	seen := make(chan string, 3)
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case seen <- netip.MustParseAddrPort(r.RemoteAddr).Addr().String() + " " + r.Header.Get("Range"):
		default:
			cancel()
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body("/f", 100)))
	}))
	defer server.Close()
	whole := Target{Path: "/f", Size: 100, Checked: true}
	part, other := whole, whole
	part.Start, part.Length, other.Client = 10, 5, 7
	results, _ := Run(ctx, Plan{
		Addr: netip.MustParseAddrPort(server.Listener.Addr().String()), Duration: time.Minute,
		Groups: []Group{{Clients: 1, Replay: true, OwnAddress: true, Targets: []Target{whole, part, other}}},
	})
	if len(seen) != 3 || results[0].Failures() > 0 {
		t.Fatalf("%d requests, errors %v", len(seen), results[0].Errors)
	}
	if got := fmt.Sprint([]string{<-seen, <-seen, <-seen}); got != "[127.1.0.1  127.1.0.1 bytes=10-14 127.1.0.8 ]" {
		t.Error(got)
	}
}
