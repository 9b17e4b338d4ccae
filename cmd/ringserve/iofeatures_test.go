package main

import (
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// needs skips the test if the kernel lacks an I/O feature, and otherwise returns the flag that turns it on.
func (f *fixture) needs(name string) string {
	f.t.Helper()
	flag := "--io-features=+" + name
	if f.refused(flag) {
		f.t.Skipf("this kernel lacks %s", name)
	}
	return flag
}

func TestIOFeaturesChangeWhatIsDone(t *testing.T) {
	t.Parallel()
	for name, evidence := range map[string]map[string]string{
		"vectored-send": {"uring": "SENDMSG", "epoll": "sendmsg"},
		"napi":          {"uring": "io_uring_register.napi", "epoll": "ioctl.napi"},
		"mptcp":         {"uring": "accept.mptcp", "epoll": "accept.mptcp"},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, f *fixture) {
				f.write("root/big", noise())
				on := f.ringserve(f.needs(name), "--body=copy").downloadPart()
				on.report("operations").expect(t, evidence[f.engine])
				expectParts(t, on.stdout.String()+on.stderr.String(), "io-features="+name)
				f.ringserve("--io-features=-"+name, "--body=copy").downloadPart().report("operations").expect(t, "-"+evidence[f.engine])
			})
		})
	}
}

func TestDontCacheReplacesDirectReads(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.LocalDisk(t, f.dir)
		flag := f.needs("dontcache")
		content := strings.Repeat(noise(), 3)
		f.write("root/big", content)
		file, err := os.Open(f.path("root/big"))
		f.must(err)
		defer file.Close()
		if _, err := unix.Preadv2(int(file.Fd()), [][]byte{{0}}, 0, unix.RWF_DONTCACHE); err != nil {
			t.Skipf("this file system refuses RWF_DONTCACHE: %v", err)
		}
		// Only a client that keeps up gets one-off reads, and on a loaded machine this one may not.
		testenv.Eventually(t, "a download is read with RWF_DONTCACHE", func() bool {
			f.evict("root/big")
			p := f.ringserve(flag, "-v").serve()
			p.get("/big", 200, content)
			p.stop()
			sent := p.report("bytes sent")
			sent.expect(t, "-direct")
			cached, err := strconv.Atoi(strings.TrimSpace(
				f.program(testenv.Program(t, "fincore"), "root", "-brno", "RES", "big").start().expectExit(0).stdout.String()))
			f.must(err)
			return int(sent["dontcache"]) > len(content)/2 && cached < len(content)/2
		})
	})
}

func TestAHeadThatWaitsIsSentIfItsFileShrinks(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise()[:100_000])
		c := f.ringserve("--io-features=+vectored-send", "--body=copy", "--loops=1").serve().dial()
		c.request("/big").expect(200, noise()[:100_000])
		f.must(os.Truncate(f.path("root/big"), 0))
		// The cache may still have the old size. Either way the client gets a head, and no byte of a body.
		response := c.request("/big").response()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || len(body) > 0 {
			t.Errorf("got status %d and %d bytes", response.StatusCode, len(body))
		}
	})
}

func TestMPTCPListenerServesPlainClients(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve(f.needs("mptcp"), "-v").serve()
		stream, err := net.DialTimeout(p.network, p.address, waitTimeout)
		f.must(err)
		p.adopt(stream).request("/ten").expect(200, ten)
		stream.Close()
		p.stop()
		p.report("operations").expect(t, "-accept.mptcp")
	})
}

func TestAReloadCannotTurnMPTCPOnOrOff(t *testing.T) {
	t.Parallel()
	for _, change := range [][3]string{{"-mptcp", "+mptcp", "made for plain TCP"}, {"+mptcp", "-mptcp", "mptcp cannot change"}} {
		f := newFixture(t, "epoll")
		f.needs("mptcp")
		p := f.controlled("--config", f.write("c.toml", "io-features = '"+change[0]+"'"))
		f.write("c.toml", "io-features = '"+change[1]+"'")
		f.ctlCommand("reload").expectError(exitFailure, "reload refused", change[2], "restart")
		p.get("/ten", 200, ten)
	}
}

func TestFeatureListsAreChecked(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "epoll")
	f.ringserve("--io-features=+sqpoll").expectError(1, "unknown I/O feature")
	f.ringserve("--ring-features=+napi").expectError(1, "unknown ring feature")
	f.ringserve("--ring-features=+bundled-send", "--io-features=-vectored-send").expectError(1, "bundled-send needs vectored-send")
	f.ringserve("--ring-features=+incremental-buffers,+sqpoll").expectError(1, "exclude each other")
	f.ringserve("--ring-features=+fixed-send,-fixed-buffers").expectError(1, "fixed-send needs fixed-buffers")
	f.ringserve("--ring-features=+incremental-buffers,-provided-buffers").expectError(1, "incremental-buffers needs provided-buffers")
}

func TestMissingExperimentsAreRefusedByName(t *testing.T) {
	f := ringFixture(t)
	f.engine = "uring"
	for name, flag := range map[string]string{"incremental-buffers": "--ring-features", "bundled-send": "--ring-features", "napi": "--io-features"} {
		f.ringserve(flag+"=+"+name).filtered("older-ring").expectError(1, "cannot use "+name)
	}
}
