// Package load is the load generator: HTTP/1.1, HTTP/2 or echo clients on epoll loops.
//
// A small request costs one send, one receive and a share of an epoll_wait. Large
// bodies are discarded in the kernel. Every status and length is checked, and a
// sample of the content.
package load

import (
	"cmp"
	"crypto/tls"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/bench/internal/stats"
)

// A Plan is one measurement of one server.
type Plan struct {
	Addr   netip.AddrPort
	Host   string      // The Host field, by default Addr.
	TLS    *tls.Config `json:"-"` // Nil for plain HTTP. It does not go with ReadRate.
	Groups []Group     // The first is the main load, and the run ends early if it finishes.

	// Warmup precedes the measured window. Without one, the window opens before
	// the first connection.
	Warmup, Duration time.Duration

	// Opened and Closed, if set, are called at the window's edges, under full load.
	Opened, Closed func() `json:"-"`

	// Finished, if set, is called when the first group has finished, and the window closes only after it.
	Finished func() `json:"-"`
}

// A Target is something to ask for.
type Target struct {
	Path    string
	Size    int64 // Negative accepts any announced length.
	Checked bool  // The body is that of content.Of(Path).

	Start, Length int64 // If Length is not zero, only this range is asked for.
	Client        int   // In a group with Replay, the number of the client that asks.
}

// BodySize is the length of the response's body.
func (t Target) BodySize() int64 { return cmp.Or(t.Length, t.Size) }

// A Group is a set of identical clients, each with one connection.
type Group struct {
	Clients int
	Threads int // Zero means one.

	// Targets are spread evenly over the clients, and each goes on to the next, unless Random is set.
	Targets []Target

	Random bool    // Each request is for a target drawn at random.
	Zipf   float64 // With Random, the nth target has the weight 1/n^Zipf. It must be below 1.
	Range  int64   // If it is not zero, each request is for so many bytes at a random offset.

	// Streams, if it is not zero, makes the clients speak HTTP/2 with so many requests at a time. That
	// needs the plan's TLS and targets that are whole files. Of the other options, only Once, OwnAddress
	// and Urgent go with it, and Once then means one response for each stream.
	Streams int

	// Upload makes each client PUT its target, with the bytes that content.Seed.CheckUpload expects. They
	// count when the answer is 201. It needs Once and plain HTTP, and goes only with OwnAddress besides.
	Upload bool

	Depth    int           // How many requests are pipelined. Zero means one.
	Interval time.Duration // The time between a client's requests. With zero, each follows the last response.
	ReadRate int64         // Bytes a second that a client reads. Zero means no limit.

	Echo       bool // Send the target's bytes and expect them back, without HTTP.
	Close      bool // A connection for each request.
	Once       bool // Leave after one response, so that nothing is fetched again from a cache.
	Stalled    bool // The clients send a request, and never read.
	OwnAddress bool // Each client has its own loopback address.
	Replay     bool // A target of another Client than the last gets a new connection, with that client's address.
	Urgent     bool // Ask the scheduler to wake these threads promptly.
}

// A Result is what one group saw in the window.
type Result struct {
	Elapsed   time.Duration
	Responses int64
	Bytes     int64            // It counts only bodies, which with Upload are those of the requests.
	Most      int64            // The bytes of the client that got most.
	Rates     []float64        // Bytes a second of each client, while it was there.
	Latency   stats.Histogram  // From when a request was due to its last byte.
	Small     stats.Histogram  // The same, for the bodies of up to SmallBody in a group that is Random.
	Errors    map[string]int64 // The count of each kind of error, including the warm-up.
}

// SmallBody is the longest body that counts in Result.Small.
const SmallBody = 256 << 10

// Failures is the number of errors of every kind.
func (r *Result) Failures() (n int64) {
	for _, count := range r.Errors {
		n += count
	}
	return n
}

// These are the kinds of error that do not come from a system call.
const (
	wrongStatus  = "wrong status"
	wrongLength  = "wrong length"
	wrongContent = "wrong content"
	earlyAnswer  = "answered before the body was sent"
	noLength     = "no Content-Length"
	malformed    = "malformed response"
	cutShort     = "closed early"
	noHTTP2      = "HTTP/2 not negotiated"
	streamReset  = "stream reset"
	goAway       = "GOAWAY"
)

// NeverAnswered is the error of a client that got no byte in the warm-up or the window. It does not apply
// to a group with Interval, Once or Stalled.
const NeverAnswered = "never answered"
