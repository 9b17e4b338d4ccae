package load

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2/hpack"

	"github.com/ringserve/ringserve/bench/internal/content"
)

// serveTLS starts Go's server with ALPN for the protocols, and returns a plan without groups for it.
func serveTLS(t *testing.T, config *http.Server, protocols ...string) Plan {
	config.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(nil)
	server.Config, server.TLS = config, &tls.Config{NextProtos: protocols}
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	return Plan{
		Addr: netip.MustParseAddrPort(server.Listener.Addr().String()), Duration: time.Minute,
		TLS: &tls.Config{RootCAs: roots, ServerName: "example.com"},
	}
}

// fetchOnce gives each stream a file of its own.
func fetchOnce(t *testing.T, plan Plan, g Group, size int) *Result {
	g.Once = true
	for i := range g.Clients * max(g.Streams, 1) {
		g.Targets = append(g.Targets, Target{Path: fmt.Sprint("/f", i), Size: int64(size), Checked: true})
	}
	plan.Groups = []Group{g}
	results, err := Run(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func sendFile(w http.ResponseWriter, path string, size int) {
	w.Header().Set("Content-Length", strconv.Itoa(size))
	piece := make([]byte, min(size, 100_000))
	for at := 0; at < size; at += len(piece) {
		piece = piece[:min(len(piece), size-at)]
		content.Of(path).Fill(piece, int64(at))
		_, _ = w.Write(piece)
	}
}

func TestHTTP2ResponsesAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		Group
		size   int
		config http.HTTP2Config
		header http.Header
	}{
		"empty":                 {Group: Group{Clients: 2, Streams: 2}},
		"small":                 {Group: Group{Clients: 5, Streams: 32, Threads: 2}, size: 1000},
		"interleaved":           {Group: Group{Clients: 2, Streams: 4}, size: 1<<20 + 1},
		"beyond the windows":    {Group: Group{Clients: 1, Streams: 1}, size: window + 1},
		"fewer streams allowed": {Group: Group{Clients: 2, Streams: 20}, size: 1000, config: http.HTTP2Config{MaxConcurrentStreams: 3}},
		"a small HPACK table":   {Group: Group{Clients: 1, Streams: 4}, size: 1000, config: http.HTTP2Config{MaxDecoderHeaderTableSize: 1}},
		"a head in two frames":  {Group: Group{Clients: 1, Streams: 4}, size: 1000, header: http.Header{"A": {strings.Repeat("~", 20_000)}}},
		"GOAWAY after each": {
			Group: Group{Clients: 2, Streams: 4}, size: 1000,
			config: http.HTTP2Config{MaxConcurrentStreams: 1}, header: http.Header{"Connection": {"close"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked sync.Map
			plan := serveTLS(t, &http.Server{HTTP2: &c.config, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, again := asked.LoadOrStore(r.URL.Path, true); again || r.ProtoMajor != 2 {
					t.Errorf("%s was asked for by %s; again: %v", r.URL.Path, r.Proto, again)
				}
				maps.Copy(w.Header(), c.header)
				sendFile(w, r.URL.Path, c.size)
			})}, "h2")
			r, want := fetchOnce(t, plan, c.Group, c.size), int64(c.Clients*c.Streams)
			if r.Failures() != 0 || r.Responses != want || r.Bytes != want*int64(c.size) || r.Latency.Count() != want || len(r.Rates) != c.Clients {
				t.Errorf("%d responses, %d bytes, %d rates, errors %v", r.Responses, r.Bytes, len(r.Rates), r.Errors)
			}
		})
	}
}

func TestHTTP2FaultsAreCaught(t *testing.T) {
	const size = 2 << 20
	start := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(size))
		_, _ = w.Write(body(r.URL.Path, 100_000))
	}
	for _, c := range []struct {
		want    string
		handler http.HandlerFunc
	}{
		{wrongStatus + ` "404"`, http.NotFound},
		{wrongLength, func(w http.ResponseWriter, r *http.Request) { sendFile(w, r.URL.Path, size-1) }},
		{wrongLength, start},
		{wrongContent, func(w http.ResponseWriter, _ *http.Request) { sendFile(w, "/other", size) }},
		{wrongContent, func(w http.ResponseWriter, r *http.Request) {
			start(w, r)
			_, _ = w.Write(make([]byte, size-100_000))
		}},
		{noLength, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(body(r.URL.Path, size)) }},
		{streamReset + " with code 2", func(w http.ResponseWriter, r *http.Request) { start(w, r); panic(http.ErrAbortHandler) }},
	} {
		t.Run(c.want, func(t *testing.T) {
			r := fetchOnce(t, serveTLS(t, &http.Server{Handler: c.handler}, "h2"), Group{Clients: 2, Streams: 2}, size)
			if !maps.Equal(r.Errors, map[string]int64{c.want: 2}) {
				t.Errorf("errors are %v", r.Errors)
			}
		})
	}
}

func TestStreamsAreOpenTogetherAndUsedAgain(t *testing.T) {
	const streams, rounds = 8, 3
	ctx, cancel := context.WithCancel(t.Context())
	var arrived atomic.Int64
	var full [rounds + 1]chan struct{}
	for i := range full {
		full[i] = make(chan struct{})
	}
	// No request is answered until all the streams have one, and those of the last round never are.
	plan := serveTLS(t, &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := arrived.Add(1)
		if n == streams*(rounds+1) {
			cancel()
		} else if n%streams == 0 {
			close(full[n/streams-1])
		}
		select {
		case <-full[(n-1)/streams]:
			sendFile(w, r.URL.Path, 10)
		case <-r.Context().Done():
		}
	})}, "h2")
	plan.Groups = []Group{{Clients: 1, Streams: streams, Targets: []Target{{Path: "/f", Size: 10, Checked: true}}}}
	if results, _ := Run(ctx, plan); results[0].Responses != streams*rounds || results[0].Failures() > 0 {
		t.Errorf("%d responses, errors %v", results[0].Responses, results[0].Errors)
	}
}

func TestOnlyGroupsWithStreamsNegotiateHTTP2(t *testing.T) {
	onlyHTTP1 := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Proto != "HTTP/1.1" {
			t.Error("the request is", r.Proto)
		}
		sendFile(w, r.URL.Path, 10)
	})
	r := fetchOnce(t, serveTLS(t, &http.Server{Handler: onlyHTTP1}, "h2", "http/1.1"), Group{Clients: 2}, 10)
	if r.Responses != 2 || r.Failures() > 0 {
		t.Errorf("without streams: %d responses, errors %v", r.Responses, r.Errors)
	}
	r = fetchOnce(t, serveTLS(t, &http.Server{Handler: onlyHTTP1}, "http/1.1"), Group{Clients: 2, Streams: 2}, 10)
	if !maps.Equal(r.Errors, map[string]int64{noHTTP2: 2}) {
		t.Errorf("with streams: errors %v", r.Errors)
	}
}

// TestFramesThatGoDoesNotSend feeds them a byte at a time to a client with streams 1 and 3 open.
func TestFramesThatGoDoesNotSend(t *testing.T) {
	fields := []byte("\x88\x0f\x0d\x012") // These are status 200 and a length of 2.
	head, data := frame{headersFrame, flagEndHeaders, 1, fields}, body("/f", 2)
	padded := func(p []byte) []byte { return slices.Concat([]byte{3}, p, make([]byte, 3)) }
	for name, c := range map[string]struct {
		frames        []frame
		fault, output string
		open          int
	}{
		"padding and priority": {open: 1, frames: []frame{
			{headersFrame, flagEndHeaders | flagPadded | flagPriority, 1, padded(append(make([]byte, 5), fields...))},
			{dataFrame, flagEndStream | flagPadded, 1, padded(data)},
		}},
		"an unknown type":         {open: 2, frames: []frame{{kind: 200, payload: data}}},
		"a ping":                  {open: 2, frames: []frame{{pingFrame, 0, 0, []byte("12345678")}}, output: "\x00\x00\x08\x06\x01\x00\x00\x00\x0012345678"},
		"GOAWAY below a stream":   {open: 1, frames: []frame{{goAwayFrame, 0, 0, []byte{0, 0, 0, 1, 0, 0, 0, 0}}}},
		"GOAWAY with an error":    {fault: goAway + " with code 11", frames: []frame{{goAwayFrame, 0, 0, []byte{0, 0, 0, 1, 0, 0, 0, 11}}}},
		"too much data":           {fault: wrongLength, frames: []frame{head, {dataFrame, 0, 1, body("/f", 3)}}},
		"too much padding":        {fault: malformed, frames: []frame{head, {dataFrame, flagPadded, 1, []byte{1}}}},
		"too long a frame":        {fault: malformed, frames: []frame{{kind: 200, payload: make([]byte, maxFrameSize+1)}}},
		"data before the head":    {fault: malformed, frames: []frame{{dataFrame, 0, 1, data}}},
		"a stream that is closed": {fault: malformed, frames: []frame{{headersFrame, flagEndHeaders, 5, fields}}},
		"an interrupted head":     {fault: malformed, frames: []frame{{headersFrame, 0, 1, fields}, {continuationFrame, flagEndHeaders, 3, nil}}},
	} {
		t.Run(name, func(t *testing.T) {
			var server http2Conn
			for _, f := range c.frames {
				server.writeFrame(f)
			}
			h := &http2Conn{input: make([]byte, 0, inputSize), open: 2}
			h.decoder = hpack.NewDecoder(defaultTableSize, h.head.addField)
			receiver := &client{http2: h, streams: []*stream{{id: 1}, {id: 3}}}
			w := &worker{run: &run{}, targets: prepare(Group{Targets: []Target{{Path: "/f", Size: 2, Checked: true}}}, "")}
			fault := ""
			for wire := server.output.Bytes(); len(wire) > 0 && fault == ""; wire = wire[1:] {
				h.input = append(h.input, wire[0])
				fault = w.consumeFrames(receiver)
			}
			if fault != c.fault || fault == "" && h.open != c.open || !bytes.Equal(h.output.Bytes(), []byte(c.output)) {
				t.Errorf("the fault is %q, %d streams are open, and the output is %q", fault, h.open, &h.output)
			}
		})
	}
}
