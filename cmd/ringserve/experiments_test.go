package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

var (
	bodies       = []string{"sendfile", "splice", "copy", "direct", "zerocopy"}
	ringFeatures = []string{
		"multishot", "multishot-accept", "provided-buffers", "fixed-buffers",
		"fixed-files", "registered-ring", "defer-taskrun", "sqpoll",
		"bundled-send", "fixed-send", "incremental-buffers", "min-wait",
	}
	ioFeatures = []string{"dontcache", "vectored-send", "napi", "mptcp"}

	// newFeatures holds the versions of Linux that are sure to have those which 6.1 lacks. The
	// kernel's configuration decides about napi and mptcp, so no version is sure to have them.
	newFeatures = map[string][2]int{
		"bundled-send": {6, 10}, "fixed-send": {7, 2}, "incremental-buffers": {6, 12}, "min-wait": {6, 12},
		"dontcache": {6, 14}, "napi": {math.MaxInt}, "mptcp": {math.MaxInt},
	}
)

// counts is one line of what -v reports at exit.
type counts map[string]float64

func (p *process) report(title string) counts {
	p.t.Helper()
	line := regexp.MustCompile(`(?m)msg="?` + title + `"?(.*)$`).FindStringSubmatch(p.stderr.String())
	if line == nil {
		p.t.Fatalf("there is no report of %s", title)
	}
	found := counts{}
	for pair := range strings.FieldsSeq(line[1]) {
		name, value, _ := strings.Cut(pair, "=")
		n, err := strconv.ParseFloat(value, 64)
		p.must(err)
		found[name] = n
	}
	return found
}

// expect requires a count above zero for each name, or of zero if the name starts with "-".
func (c counts) expect(t *testing.T, names ...string) {
	t.Helper()
	for _, want := range names {
		if name, absent := strings.CutPrefix(want, "-"); absent == (c[name] > 0) {
			t.Errorf("want %s in %v", want, c)
		}
	}
}

// refused reports whether flag needs what this kernel or engine lacks, and then
// checks that it is refused by name.
func (f *fixture) refused(flag string) bool {
	f.t.Helper()
	name, ok := strings.CutPrefix(flag, "--ring-features=+")
	ioName, bothEngines := strings.CutPrefix(flag, "--io-features=+")
	if bothEngines {
		name, ok = ioName, true
	}
	feature := name
	if flag == "--body=zerocopy" {
		name, feature = "zerocopy", "send-zc"
	} else if !ok {
		return false
	}
	if f.engine == "uring" || bothEngines {
		found := f.ringserve("probe", "--json").findings()
		if found.feature(f.t, feature).Available {
			return false
		}
		if version := cmp.Or(newFeatures[feature], [2]int{6, 1}); found.since(version[0], version[1]) {
			f.t.Errorf("Linux %s has %s, and the probe does not find it", found.Kernel, feature)
		}
	}
	f.ringserve(flag).expectError(1, name)
	return true
}

// switches lists every experiment that means something to an engine.
func switches(engine string) []string {
	all := []string{"--body=auto", "--chunk-size=4KiB", "--chunk-size=100000 --body=direct", "--accept=reuseport"}
	for _, body := range bodies {
		all = append(all, "--body="+body)
	}
	for _, name := range ioFeatures {
		all = append(all, "--io-features=+"+name)
	}
	all = append(all, "--io-features=+vectored-send --body=copy", "--io-features=+mptcp --accept=reuseport")
	if engine == "epoll" {
		return append(all, "--epoll-trigger=level", "--epoll-trigger=level --body=copy")
	}
	for _, name := range ringFeatures {
		all = append(all, "--ring-features=+"+name, "--ring-features=-"+name)
	}
	return append(all, "--ring-entries=2", "--ring-entries=2 --body=splice", "--ring-entries=4096",
		"--ring-features=-fixed-buffers --body=copy", "--ring-features=+fixed-files --body=splice",
		"--body=zerocopy --ring-features=+fixed-files", "--body=zerocopy --ring-features=-fixed-buffers")
}

// slowReader pauses between reads, so that the socket stays full.
type slowReader struct{ io.Reader }

func (s slowReader) Read(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return s.Reader.Read(p[:min(len(p), 100_003)])
}

func (p *process) expectRightBytes() {
	p.t.Helper()
	c := p.dial()
	defer c.stream.Close()
	evict := func() { p.evict("root/big") }
	for _, prepare := range []func(){evict, sync.OnceFunc(func() { p.cache("root/big") })} {
		prepare()
		c.request("/big").request("/ten").expect(200, noise())
		c.expect(200, ten)
		for _, span := range [][2]int{{1, 2}, {4095, 70_001}, {1_000_001, 3_200_003}, {len(noise()) - 5000, len(noise())}} {
			prepare()
			c.request("/big", fmt.Sprintf("Range: bytes=%d-%d", span[0], span[1]-1)).expect(206, noise()[span[0]:span[1]])
		}
	}
	response := c.request("/big", "Range: bytes=6000001-").response()
	response.Body = io.NopCloser(slowReader{response.Body})
	p.finish(response, 206, noise()[6_000_001:])
}

// expectStallCut requires that a stalled client is timed out, and that the bytes it got are correct.
func (p *process) expectStallCut() {
	p.t.Helper()
	logged := strings.Count(p.stdout.String(), "GET /big")
	_, response := p.stall()
	testenv.Eventually(p.t, "the download is logged", func() bool { return strings.Count(p.stdout.String(), "GET /big") > logged })
	if got, err := testenv.Compare(response.Body, noise()); err == nil || os.IsTimeout(err) || !got.IsPrefix() {
		p.t.Errorf("want the start of the file and a cut, got error %v and %v", err, got)
	}
}

func TestEverySwitchDeliversTheRightBytes(t *testing.T) {
	testenv.Long(t, "starts two servers for every switch")
	t.Parallel()
	for _, engine := range engines {
		for _, line := range switches(engine) {
			t.Run(engine+"/"+line, func(t *testing.T) {
				t.Parallel()
				if engine == "uring" {
					testenv.Ring(t)
				}
				f, flags := newFixture(t, engine), append(strings.Fields(line), "--loops=2")
				if f.refused(flags[0]) {
					return
				}
				f.write("root/big", noise())
				flags = append(flags, "--listen=127.0.0.1:0", "--listen=unix:"+f.path("socket"))
				overBoth := func(p *process, check func()) {
					check()
					p.network, p.address = "unix", f.path("socket")
					check()
					p.stop() // A server that still holds anything for a client does not stop.
				}
				p := f.ringserve(flags...).serve()
				overBoth(p, p.expectRightBytes)
				p = f.ringserve(flags...).with("RINGSERVE_IDLE_TIMEOUT=100ms", "RINGSERVE_KEEPALIVE_TIMEOUT=1h").serve()
				overBoth(p, p.expectStallCut)
			})
		}
	}
}

// download starts a server, fetches the large file, and stops.
func (p *process) download() *process {
	p.t.Helper()
	p.with("RINGSERVE_VERBOSE=1", "RINGSERVE_LOOPS=1").serve().get("/big", 200, noise())
	p.stop()
	return p
}

// downloadPart is download for a range that is short enough to share a send with its head.
func (p *process) downloadPart() *process {
	p.t.Helper()
	c := p.with("RINGSERVE_VERBOSE=1", "RINGSERVE_LOOPS=1").serve().dial()
	c.request("/big", "Range: bytes=100-39999").expect(206, noise()[100:40_000])
	c.request("/big", "Range: bytes=1000000-1999999").expect(206, noise()[1_000_000:2_000_000])
	c.stream.Close()
	p.stop()
	return p
}

func TestBodySwitchChangesTheWay(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.LocalDisk(t, f.dir)
		f.write("root/big", noise())
		operations := map[string]map[string][]string{
			"uring": {"sendfile": {"-SPLICE"}, "splice": {"SPLICE", "-sendfile"}, "copy": {"-SEND_ZC"}, "zerocopy": {"SEND_ZC"}},
			"epoll": {"sendfile": {"-splice"}, "splice": {"-sendfile"}},
		}
		for _, body := range bodies {
			if f.refused("--body=" + body) {
				continue
			}
			p := f.ringserve("--body=" + body).download()
			sent := p.report("bytes sent")
			if body == "zerocopy" && os.Geteuid() != 0 {
				sent[body] += sent["copy"] // Other tests can use up the locked memory.
			}
			if sent[body] != float64(len(noise())) || sent["inline"] == 0 {
				t.Errorf("--body=%s sent %v", body, sent)
			}
			p.report("operations").expect(t, operations[f.engine][body]...)
			p.report("waits").expect(t, "count", "completions", "completions_per_wait")
		}
	})
}

func TestDirectBodyLeavesTheCacheAlone(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.LocalDisk(t, f.dir)
		f.write("root/big", noise())
		for body, want := range map[string]bool{"direct": false, "copy": true} {
			f.evict("root/big")
			f.ringserve("--body=" + body).download()
			pages := f.program(testenv.Program(t, "fincore"), "root", "-rno", "PAGES", "big").start().expectExit(0).stdout.String()
			if cached := pages != "0\n"; cached != want {
				t.Errorf("--body=%s leaves %q pages cached", body, pages)
			}
		}
	})
}

func TestChunkSizeChangesTheOperations(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		for _, body := range []string{"sendfile", "copy"} {
			for size, many := range map[string]bool{"4KiB": true, "2MiB": false} {
				c := f.ringserve("--body="+body, "--chunk-size="+size).download().report("operations")
				n := c["sendfile"] + c["worker.sendfile"] + c["read"] + c["worker.read"] + c["READ"] + c["READ_FIXED"]
				if n == 0 || n > float64(len(noise())>>12) != many {
					t.Errorf("%s in chunks of %s: %v", body, size, c)
				}
			}
		}
	})
}

// lastCall returns a number from the last system call in a trace that matches.
func (f *fixture) lastCall(pattern string) uint64 {
	f.t.Helper()
	all := regexp.MustCompile(pattern).FindAllStringSubmatch(f.read("trace"), -1)
	if all == nil {
		f.t.Fatalf("no %s in %.2000s", pattern, f.read("trace"))
	}
	n, err := strconv.ParseUint(all[len(all)-1][1], 0, 64)
	f.must(err)
	return n
}

func (p *process) traced() *process {
	return p.through("strace", "-Dfqq", "-Xraw", "-etrace=io_uring_setup,io_uring_enter", "-o"+p.path("trace"))
}

func TestRingFeaturesChangeWhatIsDone(t *testing.T) {
	t.Parallel()
	const setupFlags, enterFlags = `io_uring_setup\(\d+, \{flags=(\w+)`, `io_uring_enter\(\d+, \d+, \d+, (\w+)`
	evidence := map[string]func(*process, counts) bool{
		"multishot":        func(_ *process, c counts) bool { return c["RECV.multishot"] > 0 },
		"multishot-accept": func(_ *process, c counts) bool { return c["ACCEPT.multishot"] > 0 && c["ACCEPT"] == 0 },
		"provided-buffers": func(_ *process, c counts) bool { return c["RECV.multishot"]+c["RECV.provided"] > 0 },
		"fixed-buffers":    func(_ *process, c counts) bool { return c["READ_FIXED"] > 0 },
		"fixed-files":      func(_ *process, c counts) bool { return c["io_uring_register.files"] > 0 },
		"registered-ring":  func(p *process, _ counts) bool { return p.lastCall(enterFlags)&(1<<4) != 0 },
		"defer-taskrun":    func(p *process, _ counts) bool { return p.lastCall(setupFlags)&(1<<13) != 0 },
		"sqpoll":           func(p *process, _ counts) bool { return p.lastCall(setupFlags)&(1<<1) != 0 },

		"bundled-send":        func(_ *process, c counts) bool { return c["SEND.bundle"] > 0 },
		"fixed-send":          func(_ *process, c counts) bool { return c["SEND.fixed"] > 0 },
		"incremental-buffers": func(_ *process, c counts) bool { return c["RECV.incremental"] > 0 },
		"min-wait":            func(_ *process, c counts) bool { return c["io_uring_enter.min-wait"] > 0 },
	}
	for _, name := range ringFeatures {
		t.Run(name, func(t *testing.T) {
			f := ringFixture(t)
			if name == "fixed-buffers" || name == "fixed-send" {
				testenv.Root(t, "be sure of locked memory")
			}
			f.engine = "uring"
			f.write("root/big", noise())
			for sign, want := range map[string]bool{"+": true, "-": false} {
				if flag := "--ring-features=" + sign + name; !f.refused(flag) {
					p := f.ringserve(flag, "--body=copy").traced().downloadPart()
					if c := p.report("operations"); evidence[name](p, c) != want {
						t.Errorf("%s has no effect: %v", flag, c)
					}
				}
			}
		})
	}
}

func TestRingEntriesSizeTheRing(t *testing.T) {
	f := ringFixture(t)
	f.write("root/big", noise())
	for _, want := range []uint64{8, 1024} {
		f.ringserve("--engine=uring", fmt.Sprint("--ring-entries=", want)).traced().download()
		if got := f.lastCall(`io_uring_setup\((\d+)`); got != want {
			t.Errorf("the ring has %d entries, want %d", got, want)
		}
	}
}

// watched counts the descriptors in the server's epoll sets.
func (p *process) watched() (all, edges int) {
	files, _ := filepath.Glob(p.proc("fdinfo/*"))
	for _, file := range files {
		info, _ := os.ReadFile(file)
		for _, entry := range regexp.MustCompile(`events: +(\w+)`).FindAllSubmatch(info, -1) {
			all++
			if events, _ := strconv.ParseUint(string(entry[1]), 16, 32); events&unix.EPOLLET != 0 {
				edges++
			}
		}
	}
	return all, edges
}

func TestEpollTriggerChangesHowSocketsAreWatched(t *testing.T) {
	t.Parallel()
	const clients = 20 // Far more than the server watches for itself.
	for trigger, want := range map[string]bool{"edge": true, "level": false} {
		p := newFixture(t, "epoll").ringserve("--loops=1", "--epoll-trigger="+trigger).serve()
		for range clients {
			p.dial().request("/ten").expect(200, ten)
		}
		testenv.Eventually(t, "the clients are watched by "+trigger, func() bool {
			all, edges := p.watched()
			return all >= clients && edges >= clients == want
		})
	}
}

func TestAcceptSwitchChangesTheListeners(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for way, want := range map[string]int{"shared": 1, "reuseport": 3} {
			p := f.ringserve("--loops=3", "--accept="+way).serve()
			address, err := net.ResolveTCPAddr("tcp", p.address)
			f.must(err)
			// The table can repeat or miss a row while other tests change it.
			testenv.Eventually(t, fmt.Sprint(want, " sockets listen"), func() bool {
				table, _ := os.ReadFile(p.proc("net/tcp"))
				return strings.Count(string(table), fmt.Sprintf(":%04X 00000000:0000 0A", address.Port)) == want
			})
			for range 30 {
				p.get("/ten", 200, ten)
			}
		}
	})
}
