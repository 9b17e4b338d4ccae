package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestTransfersAndKick(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled()
		if info, err := os.Stat(f.path("control")); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the socket is %v, error %v", info, err)
		}
		f.write("root/a\x1b[2J\xff\u00e9", noise())
		old := p.from("127.0.0.2").request("/a%1b[2J%ff%c3%a9").response()
		f.ctl("upgrade")
		_, fresh := p.stall()
		_, spared := p.stall()
		expectParts(t, f.ctl("transfers"), "HELD BY", "127.0.0.2", "12MiB", "client", "/a%1B[2J%FF\u00e9\n")
		expectParts(t, f.ctl("status"), "replaced: 1 connection, 1 transfer", "serving: 2 connections, 2 transfers", "upgrades 1")

		first := status.Transfer{}
		for _, transfer := range f.status().Transfers {
			if transfer.Path == "/big" && (first.ID == "" || transfer.Seconds > first.Seconds) {
				first = transfer
			}
		}
		if first.Sent == 0 || first.Sent >= first.Size || first.Size != int64(len(noise())) {
			t.Errorf("a stalled transfer is %+v", first)
		}
		expectParts(t, f.ctl("kick", first.ID), "Cut 1 transfer.")
		expectParts(t, f.ctl("kick", "127.0.0.2"), "Cut 1 connection.")
		f.ctlCommand("kick", first.ID).expectError(exitFailure, "no transfer matches")
		f.expectCut(old)
		_, freshErr := io.Copy(io.Discard, fresh.Body)
		if _, sparedErr := io.Copy(io.Discard, spared.Body); (freshErr == nil) == (sparedErr == nil) {
			t.Errorf("want one of two cut: %v, %v", freshErr, sparedErr)
		}
	})
}

func TestBanAndUnban(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--client-prefix=24,64")
		f.write("root/big", noise())
		download := p.from("127.0.1.1").request("/big").response()
		expectParts(t, f.ctl("ban", "127.0.1.9", "1h"), "Banned 127.0.1.0/24 until")
		f.expectCut(download)
		refusal := p.from("127.0.1.2").request("/ten").response()
		page, _ := io.ReadAll(refusal.Body)
		expectParts(t, string(page), "403", "operator", "This lasts until")
		p.get("/ten", 200, ten)

		f.ctlCommand("unban", "127.0.1.1/32").expectError(exitFailure, "still covered by the ban on 127.0.1.0/24")
		f.ctl("unban", "127.0.1.1")
		p.from("127.0.1.2").request("/ten").expect(200, ten)
		f.ctlCommand("unban", "127.0.1.1").expectError(exitFailure, "is not banned")

		f.ctl("ban", "127.0.0.0/8", "1s")
		testenv.Eventually(t, "the ban ends", func() bool { return p.dial().request("/ten").response().StatusCode == http.StatusOK })
	})
}

func TestSet(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--slots=1")
		p.stall()
		_, queued := p.stall()
		f.awaitStatus("one waits", func(now status.Status) bool { return now.Queue == status.Queue{Running: 1, Waiting: 1} })
		expectParts(t, f.ctl("set", "slots=none", "rate", "1 GiB/s"), "rate=1GiB/s client-rate=none client-conns=none slots=none")
		f.finish(queued, 200, noise())
		f.ctl("reload")
		if f.status().Limits != (status.Limits{Slots: 1}) {
			t.Errorf("after a reload the limits are %+v", f.status().Limits)
		}
		f.ctlCommand("set", "rate=1").expectError(exitFailure, "1KiB/s to 1TiB/s")
		f.ctlCommand("set", "root=/").expectError(exitFailure, "cannot be set")
	})
}

func TestProfile(t *testing.T) {
	f := newFixture(t, "auto")
	f.ctlCommand("status").expectError(exitFailure, "cannot reach a server", "--control")
	f.controlled()
	f.ctl("profile", "-d", "100ms")
	f.ctl("profile", "goroutine")
	for name, part := range map[string]string{"cpu": "nanoseconds", "goroutine": "loop.(*Loop).Run"} {
		profile, err := gzip.NewReader(strings.NewReader(f.read("out/" + name + ".pprof")))
		f.must(err)
		content, _ := io.ReadAll(profile)
		expectParts(t, string(content), part)
	}
}

func TestMetricsAndHealth(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.controlled("--admin=127.0.0.1:0", "--deny=127.0.0.2", "-c4")
		p.get("/ten", 200, ten)
		p.from("127.0.0.2").request("/ten").expect(403, "")
		first := p.serving()
		f.ctl("upgrade")
		testenv.Eventually(t, "the first process has gone", func() bool { return !alive(first) })
		p.get("/missing", 404, "")
		for range 4 {
			p.stall() // The server is full.
		}
		f.awaitStatus("there is a history", func(now status.Status) bool { return len(now.History) > 0 })
		expectParts(t, p.admin("/metrics", 200), `ringserve_responses_total{code="200"} 1`, `ringserve_responses_total{code="404"} 1`,
			`ringserve_refusals_total{reason="denied"} 1`, `ringserve_transfers{held_by="client"} 4`, "ringserve_connections_total 7",
			"ringserve_upgrades_total 1", fmt.Sprintf(`engine="%s"`, f.engine), "# TYPE ringserve_sent_bytes_total counter")
		expectParts(t, p.admin("/status.json", 200), `"transfer_count":4`, `"bans":[]`)
		expectParts(t, p.admin("/healthz", 200), "ok")
		p.admin("/ten", 404)
		p.signal(syscall.SIGTERM)
		p.stderr.await(t, "Stopping")
		p.admin("/healthz", 503)
	})
}
