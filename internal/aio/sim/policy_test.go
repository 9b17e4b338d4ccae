package sim_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

const (
	KiB = 1 << 10
	MiB = 1 << 20
)

// A scenario is a run without faults, in which a policy can be measured exactly.
type scenario struct {
	*run
	tree    *tree
	config  conn.Config
	fetches []*fetch

	// handler, if it is set, serves in place of httpx.
	handler func(*conn.Root) conn.Handler
}

func newScenario(t *testing.T, tr *tree) *scenario {
	s := &scenario{run: newRun(t, 1), tree: tr, config: conn.Config{Loops: 2, MaxConns: 1000, IdleTimeout: idleTimeout}}
	s.Faults.Jitter = 50 * time.Microsecond
	return s
}

// play runs the scenario, and resets every client at its end.
func (s *scenario) play(length time.Duration) {
	s.After(length, func() {
		for _, f := range s.fetches {
			f.drop()
		}
	})
	if s.handler != nil {
		s.serveHandler(s.config, s.tree, s.handler)
		return
	}
	s.serve(s.config, func(config conn.Config, listener *conn.Listener) (server, error) {
		return httpx.Start(httpx.Config{Root: s.tree.root, Conn: config}, listener)
	})
}

// A fetch is one download, which checks each byte as it comes.
type fetch struct {
	scenario *scenario
	client   *peer
	want     []byte
	rate     int  // What it reads in a second: 0 for all there is, negative for nothing.
	stays    bool // It keeps the connection when it has its file.

	head     []byte
	response *http.Response
	page     []byte // The body of a refusal.
	got      int
	arrivals []arrival
	began    time.Duration
	finished time.Duration // Zero until the body is whole.
	cut      bool
	reading  bool
	dropped  bool
}

type arrival struct {
	at time.Duration
	n  int
}

// fetch starts a download by a numbered client, of a whole file or of one range of it.
func (s *scenario) fetch(at time.Duration, client int, name string, span ...int) *fetch {
	f := &fetch{scenario: s, want: s.tree.content[name], began: at}
	request := "GET /" + name + " HTTP/1.1\r\nHost: sim\r\n"
	if len(span) > 0 {
		f.want = f.want[span[0]:span[1]]
		request += fmt.Sprintf("Range: bytes=%d-%d\r\n", span[0], span[1]-1)
	}
	s.fetches = append(s.fetches, f)
	s.After(at, func() {
		f.client = s.dial(address(client), 256*KiB)
		f.client.Changed = f.readSoon
		f.client.Write([]byte(request + "\r\n"))
	})
	return f
}

func (f *fetch) drop() {
	f.dropped = true
	if f.client != nil {
		f.client.Reset()
	}
}

func (f *fetch) readSoon() {
	if f.reading || f.dropped || f.rate < 0 {
		return
	}
	pause, most := 20*time.Microsecond, MiB
	if f.rate > 0 {
		pause, most = 100*time.Millisecond, f.rate/10
	}
	f.reading = true
	f.scenario.After(pause, func() {
		data, err := f.client.Read(most)
		f.reading, f.cut = false, f.cut || err != nil && !f.dropped && f.finished == 0
		if len(data) > 0 {
			f.take(data)
			f.readSoon()
		}
	})
}

func (f *fetch) take(data []byte) {
	if f.response == nil {
		var whole bool
		f.head, data, whole = bytes.Cut(append(f.head, data...), []byte("\r\n\r\n"))
		if !whole {
			return
		}
		f.response, _ = http.ReadResponse(bufio.NewReader(bytes.NewReader(fmt.Appendf(nil, "%s\r\n\r\n", f.head))), nil)
	}
	if f.response.StatusCode >= 300 {
		f.page = append(f.page, data...)
		return
	}
	if !bytes.HasPrefix(f.want[f.got:], data) {
		f.scenario.Fail("wrong bytes after %d", f.got)
		f.drop()
		return
	}
	f.arrivals = append(f.arrivals, arrival{f.scenario.Now(), len(data)})
	f.got += len(data)
	if f.got == len(f.want) {
		f.finished = f.scenario.Now()
		if !f.stays {
			f.drop()
		}
	}
}

func (f *fetch) status() int {
	if f.response == nil {
		return 0
	}
	return f.response.StatusCode
}

// rateOf returns what the fetches got in a second, between two times.
func rateOf(from, to time.Duration, fetches ...*fetch) float64 {
	total := 0
	for _, f := range fetches {
		for _, a := range f.arrivals {
			if a.at >= from && a.at < to {
				total += a.n
			}
		}
	}
	return float64(total) / (to - from).Seconds()
}

func (f *fetch) longestGap() (longest time.Duration) {
	last := f.began
	for _, a := range f.arrivals {
		longest, last = max(longest, a.at-last), a.at
	}
	return longest
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if got < want*(1-tolerance) || got > want*(1+tolerance) {
		t.Errorf("%s: %.0f, want %.0f within %.0f%%", what, got, want, 100*tolerance)
	}
}

func expectWhole(t *testing.T, fetches ...*fetch) {
	t.Helper()
	for i, f := range fetches {
		if f.finished == 0 {
			t.Errorf("download %d has status %d and %d of %d bytes", i, f.status(), f.got, len(f.want))
		}
	}
}
