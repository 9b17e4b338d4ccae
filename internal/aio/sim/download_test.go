package sim_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/aio/sim"
)

const idleTimeout = 20 * time.Second

func downloadTree(t *testing.T) *tree {
	tr := newTree(t, map[string]int{"empty": 0, "tiny": 10, "small": 16 << 10, "medium": 16<<10 + 1, "large": 150_001, "other": 90_000, "huge": 1_100_003})
	tr.link(t, "link", "large")
	for name := range tr.content { // A validator's length in HPACK depends on its digits, and a seed must replay on another day.
		must(t, os.Chtimes(tr.path(name), time.Time{}, time.Unix(1e9, 0)))
	}
	return tr
}

// Whatever happens, a client gets the right bytes, and all of them unless a fault, a shutdown or its own behaviour prevents that.
func TestDownloads(t *testing.T) {
	tr := downloadTree(t)
	eachSeed(t, 1, func(r *run) { r.downloads(tr) })
}

func TestASeedReplays(t *testing.T) { checkReplays(t, 30, (*run).downloads) }

func checkReplays(t *testing.T, seeds int, simulate func(*run, *tree)) {
	tr := downloadTree(t)
	seen := map[uint64]bool{}
	for seed := range uint64(seeds) {
		first, second := newRun(t, seed), newRun(t, seed)
		simulate(first, tr)
		simulate(second, tr)
		if first.Fingerprint() != second.Fingerprint() {
			t.Errorf("seed %d gave two different runs", seed)
		}
		seen[first.Fingerprint()] = true
	}
	if len(seen) < seeds*5/6 {
		t.Errorf("%d seeds gave only %d different runs", seeds, len(seen))
	}
}

func pick[T any](r *run, choices ...T) T { return choices[r.Rand.IntN(len(choices))] }

func (r *run) upTo(d time.Duration) time.Duration { return time.Duration(r.Rand.Int64N(int64(d) + 1)) }

// drawConfig draws the faults, the disk, whether to use TLS, and a server's settings.
func (r *run) drawConfig(tr *tree) conn.Config {
	r.useTLS = pick(r, false, false, true)
	r.Faults = sim.DrawFaults(r.Rand)
	r.Disk = sim.Disk{
		Cold: pick(r, false, true) && onDisk(tr.root), HideResidency: pick(r, false, true), NoDirect: pick(r, false, false, true),
		ReadsPerSecond: pick(r, 0, 0, 100), Memory: pick[int64](r, 0, 36<<20, 1<<30),
	}
	config := conn.Config{
		Loops: pick(r, 1, 1, 1, 2, 3), MaxConns: pick(r, 3, 5, 64), RejectWhenFull: pick(r, false, false, true),
		IdleTimeout: idleTimeout, BufferMemory: 2 << 20,
		Tuning: conn.Tuning{
			Body:       pick(r, conn.BodyAuto, conn.BodyAuto, conn.BodyAuto, conn.BodySendfile, conn.BodySplice, conn.BodyCopy, conn.BodyDirect),
			ChunkSize:  pick(r, 0, 0, 20_000),
			IOFeatures: pick(r, "-vectored-send", "+vectored-send"),
		},
	}
	if pick(r, false, false, true) {
		config.Sharing = conn.Sharing{Rate: pick[int64](r, 0, 3<<20), ClientRate: pick[int64](r, 0, 1<<20), Slots: pick(r, 0, 1), ClientConns: pick(r, 0, 20)}
	}
	return config
}

const maxDownloaders = 10

// Runs follow one another and reuse this memory. Growing it anew took a fifth of a seed's time.
var (
	receivedBytes [maxDownloaders][]byte
	responseBody  bytes.Buffer
)

func (r *run) downloads(tr *tree) {
	config := r.drawConfig(tr)
	var clients []*downloader
	count := 1 + r.Rand.IntN(maxDownloaders)
	for i := range count {
		d := r.newDownloader(tr)
		d.received = receivedBytes[i][:0]
		d.mayBeRefused = config.RejectWhenFull || r.Faults.NoFiles > 0
		d.mayBeSurplus = config.RejectWhenFull && config.Sharing.ClientConns > 0 && count > config.MaxConns
		clients = append(clients, d)
		r.After(r.upTo(20*time.Millisecond), func() { d.start(netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(i % 4)}), uint16(1024+i))) })
	}
	ending := r.drawEnding()
	r.openFiles = pick(r, 0, 0, 34+6*config.Loops)

	r.serve(config, func(config conn.Config, listener *conn.Listener) (server, error) {
		return httpx.Start(httpx.Config{Root: tr.root, Conn: config}, listener)
	})
	for i, d := range clients {
		if err := d.verify(ending); err != nil {
			r.t.Errorf("client %d, which %s: %v", i, d.behaviour, err)
		}
		receivedBytes[i] = d.received
	}
}

// drawEnding draws whether the server runs until it is idle, is drained, or has its drain cut short.
func (r *run) drawEnding() string {
	ending := pick(r, "idle", "idle", "idle", "idle", "drain", "cut")
	if ending != "idle" {
		r.After(r.upTo(60*time.Millisecond), r.shutdown)
	}
	if ending == "cut" {
		r.After(60*time.Millisecond+r.upTo(20*time.Millisecond), func() { r.Outside(r.cut) })
	}
	return ending
}

func onDisk(dir string) bool {
	var stat syscall.Statfs_t
	return syscall.Statfs(dir, &stat) == nil && stat.Type != 0x01021994 && stat.Type != 0x858458f6 // tmpfs, ramfs
}

func limitFiles(t *testing.T, n int) (restore func()) {
	var was syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &was))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(n), Max: was.Max}))
	return func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &was)) }
}

type request struct {
	method, name string
	ranges       [][2]int
}

func (r *run) drawRequest(tr *tree, names []string) request {
	q := request{method: pick(r, "GET", "GET", "GET", "HEAD"), name: pick(r, names...)}
	if parts := pick(r, 0, 0, 1, 3); len(tr.content[q.name]) > 3 && q.method == "GET" {
		for i, part := 0, len(tr.content[q.name])/max(parts, 1); i < parts; i++ {
			first := i*part + r.Rand.IntN(part)
			q.ranges = append(q.ranges, [2]int{first, first + r.Rand.IntN((i+1)*part-first)})
		}
	}
	return q
}

func (q request) rangeField() string {
	var ranges []string
	for _, span := range q.ranges {
		ranges = append(ranges, fmt.Sprintf("%d-%d", span[0], span[1]))
	}
	return "bytes=" + strings.Join(ranges, ",")
}

// answer returns the status and body that the request should get. It does not know the body of a 404.
func (q request) answer(tr *tree, contentType string) (status int, body []byte) {
	switch content, exists := tr.content[q.name]; {
	case !exists:
		return http.StatusNotFound, nil
	case q.method == "HEAD":
		return http.StatusOK, nil
	case len(q.ranges) > 0:
		return http.StatusPartialContent, rangesOf(content, q.ranges, contentType)
	default:
		return http.StatusOK, content
	}
}

// A downloader pipelines some requests, and keeps what comes back.
type downloader struct {
	*run
	tree         *tree
	client       *peer
	requests     []request
	behaviour    string
	mayBeRefused bool
	mayBeSurplus bool

	pace     time.Duration
	readSize int
	reading  bool
	received []byte
	end      error
}

func (r *run) newDownloader(tr *tree) *downloader {
	d := &downloader{
		run: r, tree: tr, readSize: pick(r, 3000, 50_000, 1<<20), pace: pick(r, 0, 0, time.Millisecond, 150*time.Millisecond),
		behaviour: pick(r, "waits", "waits", "asks to close", "half-closes", "sends a body", "resets", "stalls"),
	}
	names := append(slices.Sorted(maps.Keys(tr.content)), "missing")
	for range 1 + r.Rand.IntN(4) {
		d.requests = append(d.requests, r.drawRequest(tr, names))
	}
	return d
}

func (d *downloader) start(from netip.AddrPort) {
	d.client = d.dial(from, pick(d.run, 4096, 64<<10, 1<<20))
	d.client.Changed = d.readSoon
	if d.behaviour == "resets" {
		d.After(d.upTo(30*time.Millisecond), d.client.Reset)
	}
	var text []byte
	for i, q := range d.requests {
		text = fmt.Appendf(text, "%s /%s HTTP/1.1\r\nHost: sim\r\n", q.method, q.name)
		if q.ranges != nil {
			text = fmt.Appendf(text, "Range: %s\r\n", q.rangeField())
		}
		switch last := i == len(d.requests)-1; {
		case last && d.behaviour == "asks to close":
			text = append(text, "Connection: close\r\n\r\n"...)
		case last && d.behaviour == "sends a body":
			text = append(text, "Content-Length: 3000\r\n\r\n"+strings.Repeat("x", 3000)...)
		default:
			text = append(text, "\r\n"...)
		}
	}
	d.write(text)
}

func (d *downloader) write(text []byte) {
	n := pick(d.run, len(text), 1+d.Rand.IntN(len(text)))
	d.client.Write(text[:n])
	if n < len(text) {
		d.After(d.upTo(5*time.Millisecond), func() { d.write(text[n:]) })
	} else if d.behaviour == "half-closes" {
		d.client.CloseWrite()
	}
}

func (d *downloader) readSoon() {
	if d.reading || d.end != nil || d.behaviour == "stalls" && len(d.received) > 0 {
		return
	}
	d.reading = true
	d.After(d.pace, func() {
		var data []byte
		data, d.end = d.client.Read(d.readSize)
		d.received, d.reading = append(d.received, data...), false
		if len(data) > 0 {
			d.readSoon()
		}
	})
}

var errCutShort = errors.New("the response was cut short")

func (d *downloader) verify(ending string) error {
	if d.client == nil || ending != "idle" && !d.client.Accepted() {
		return nil
	}
	mayBeCut := d.behaviour == "resets" || d.behaviour == "stalls" || d.client.brokenByFault() || ending == "cut"
	const refusal = "HTTP/1.1 503 "
	if d.mayBeSurplus && strings.HasPrefix(refusal, string(d.received[:min(len(d.received), len(refusal))])) && errors.Is(d.end, syscall.ECONNRESET) {
		return nil // With ClientConns, a full server stops lingering to free a slot. The reset can destroy its refusal, or the end of it.
	}
	in := bufio.NewReader(bytes.NewReader(d.received))
	for _, q := range d.requests {
		if _, err := in.Peek(1); err != nil && ending == "drain" {
			return nil
		}
		closing, err := d.verifyResponse(in, q)
		if errors.Is(err, errCutShort) && (mayBeCut || d.anyDamaged() || ending == "drain" && d.end != io.EOF) { //nolint:errorlint // Read's own.
			return nil
		}
		if err != nil {
			return fmt.Errorf("%+v: %w (after %d bytes, then %v)", q, err, len(d.received), d.end) //nolint:errorlint // Only context.
		}
		if closing && (ending != "idle" || d.mayBeRefused) {
			break
		}
	}
	if rest, _ := io.ReadAll(in); len(rest) > 0 {
		return fmt.Errorf("%d bytes follow the last response: %.80q", len(rest), rest)
	}
	return nil
}

// anyDamaged looks at every request, since a reset takes earlier responses with it.
func (d *downloader) anyDamaged() bool {
	return slices.ContainsFunc(d.requests, func(q request) bool {
		_, err := os.Stat(d.tree.path(q.name))
		return err == nil && d.Damaged(d.tree.path(q.name))
	})
}

func (d *downloader) verifyResponse(in *bufio.Reader, q request) (closing bool, err error) {
	if ahead, _ := in.Peek(512); !bytes.Contains(ahead, []byte("\r\n\r\n")) && len(ahead) < 512 {
		return false, errCutShort
	}
	response, err := http.ReadResponse(in, &http.Request{Method: q.method})
	if err != nil {
		return false, err
	}
	responseBody.Reset()
	_, cut := responseBody.ReadFrom(response.Body)
	body := responseBody.Bytes()
	status, want := q.answer(d.tree, response.Header.Get("Content-Type"))
	if response.StatusCode == http.StatusServiceUnavailable && d.mayBeRefused {
		status = response.StatusCode
	}
	if status >= http.StatusBadRequest {
		want = body
	}
	switch {
	case response.StatusCode != status:
		return false, fmt.Errorf("status %d, want %d", response.StatusCode, status)
	case !bytes.HasPrefix(want, body) || cut == nil && len(body) != len(want):
		return false, fmt.Errorf("the body of %d bytes is wrong", len(body))
	case cut != nil:
		return false, errCutShort
	}
	return response.Close, nil
}

func rangesOf(content []byte, ranges [][2]int, contentType string) []byte {
	if len(ranges) == 1 {
		return content[ranges[0][0] : ranges[0][1]+1]
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	var body []byte
	for _, span := range ranges {
		body = fmt.Appendf(body, "\r\n--%s\r\nContent-Type: application/octet-stream\r\nContent-Range: bytes %d-%d/%d\r\n\r\n%s",
			parameters["boundary"], span[0], span[1], len(content), content[span[0]:span[1]+1])
	}
	return fmt.Appendf(body, "\r\n--%s--\r\n", parameters["boundary"])
}
