package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

func (p *process) statusJSON(query string) (now status.Status) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.admin("/status.json?"+query, 200)), &now))
	return now
}

func TestOnlyAClientThatStopsReadingIsStalled(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel() // A stall takes 20 seconds to show.
		const rate = 20 << 10
		f.must(os.Truncate(f.write("root/steady", ""), 1<<30))
		p := f.controlled("--admin=127.0.0.1:0")
		f.tool("wget", "--no-config", "--no-proxy", "-qO/dev/null", "--limit-rate=20k", p.url("/steady")).start()
		p.stall()

		var steady status.Transfer
		testenv.Eventually(t, "the client that reads nothing is stalled", func() bool {
			time.Sleep(250 * time.Millisecond) // The server gives the same answer for nearly that long.
			now := p.statusJSON("search=steady")
			for _, steady = range now.Transfers {
				if steady.Stalled || steady.Rate > 2*rate {
					t.Fatalf("wget at %d bytes a second is shown as %+v", rate, steady)
				}
			}
			return now.Queue.Stalled > 0
		})
		if steady.Rate < rate/2 || steady.Received > 2*rate*int64(steady.Seconds) {
			t.Errorf("wget at %d bytes a second is shown as %+v", rate, steady)
		}
		for line := range strings.Lines(f.ctl("transfers")) {
			if strings.Contains(line, "stalled") != strings.Contains(line, "/big") {
				t.Errorf("ctl shows %s", line)
			}
		}
	})
}

func TestTransfersAreLabelledAndFound(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const size = 1 << 30
		long := strings.Repeat("/"+strings.Repeat("d", 200), 5) + "/end"
		p := f.controlled("--admin=127.0.0.1:0")
		for _, name := range []string{long, "/100%.iso", "/a\u3000b", "/e\u0301", "/set/one"} {
			f.must(os.Truncate(f.write("root"+name, ""), size))
			p.dial().request((&url.URL{Path: name}).EscapedPath()).response()
		}
		p.dial().request("/set/one", "Range: bytes=100-").response()
		p.dial().request("/set/one", "Range: bytes=5-99999999,200000000-299999999").response()
		p.dial().request("/set/?tar").response()
		whole := p.dial().request("/set/?tar", "Range: bytes=512-").response().ContentLength + 512

		var shown []string
		for line := range strings.Lines(f.ctl("transfers")) {
			words := strings.Fields(line)
			shown = append(shown, strings.Join(words[len(words)-2:], " "))
		}
		for _, want := range []string{
			"file " + long, "file /set/one", "file:range=100-1073741823/1073741824 /set/one", "file:2-ranges /set/one",
			"archive /set", fmt.Sprintf("archive:range=512-%d/%d /set", whole-1, whole),
		} {
			if !slices.Contains(shown, want) {
				t.Errorf("ctl does not show %q among %q", want, shown)
			}
		}

		for search, want := range map[string]int{
			"100%.ISO": 1, "100%25.iso": 1, "a b": 1, "a\u3000b": 1, "a%E3%80%80b": 1, "\u00e9": 1, "d/end": 1, "/set": 5, "127.0.0.1": 9, "none": 0,
		} {
			if now := p.statusJSON("search=" + url.QueryEscape(search)); len(now.Transfers) != want || now.MatchCount != want || now.TransferCount != 9 {
				t.Errorf("%q finds %d of %d transfers, want %d", search, len(now.Transfers), now.TransferCount, want)
			}
		}
		expectParts(t, p.admin("/status.json?held_by=cpu", 400), "use client, disk, limit or queue")
		expectParts(t, p.admin("/status.json?order=size", 400), "use fastest, slowest or oldest")
	})
}

func TestAStuckOldProcessIsNoOutage(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		p := f.controlled("--admin=127.0.0.1:0", "--rate=1GiB/s")
		old := p.serving()
		p.stall()
		f.ctl("upgrade")
		b := f.browser().open(p.adminURL("/status"))
		b.await("#processes td:nth-child(2)", "replaced, draining", "serving")
		b.eval(`window.states = new Set(), new MutationObserver(() => states.add(state.textContent)).observe(document.body, {attributes: true})`)

		f.freeze(old)
		defer syscall.Kill(old, syscall.SIGCONT) //nolint:errcheck // It has ended if the test failed.
		b.await("#state, #notice", "Live", fmt.Sprintf("An old process, %d, is not responding, so its transfers are not shown.", old))
		b.screenshot("status-stuck")
		if states := b.eval("[...states]"); states != "Live" {
			t.Errorf("the page has been in the states %s", states)
		}
		expectParts(t, f.ctl("status"), "replaced and unresponsive")
		expectParts(t, f.ctlCommand("transfers").start().expectExit(0).stderr.String(), "does not answer")

		f.must(syscall.Kill(old, syscall.SIGCONT))
		b.await("#transfers .path, #notice", "/big")
	})
}

func TestStatusSaysWhyAServerIsUnhealthy(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("www/ten", ten)
		f.controlled(f.path("www"))
		f.must(os.RemoveAll(f.path("www")))
		f.awaitStatus("it is unhealthy", func(now status.Status) bool { return now.State == status.Unhealthy })
		expectParts(t, f.ctl("status"), "unhealthy", "Problem", f.path("www"))
	})
}
