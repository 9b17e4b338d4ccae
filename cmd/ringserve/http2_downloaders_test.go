package main

import (
	"fmt"
	"strings"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

const formType = "Content-Type: application/x-www-form-urlencoded"

// servePrivateTLS serves content as /private/big.bin, to ada alone.
func (f *fixture) servePrivateTLS(content string, args ...string) (p *process, authority string) {
	f.write("root/private/big.bin", content)
	_, flags := f.issue("a.test")
	args = append(args, "--protect=/private", "--accounts", f.withAda("users.db"), "--control", f.path("control"))
	return f.serveTLS(append(args, flags...)...), flags[1]
}

// expectOnlyHTTP2 stops the server, and checks its access log.
func (p *process) expectOnlyHTTP2() {
	p.t.Helper()
	p.stop()
	expectParts(p.t, p.stdout.String(), `"POST /.ringserve/login`, `big.bin HTTP/2.0" 200 `, `big.bin HTTP/2.0" 206 `)
	expectNoParts(p.t, p.stdout.String(), " HTTP/1.")
}

func TestClientsSignInDownloadAndResumeOverHTTP2(t *testing.T) {
	const had, login, big = 1_000_001, "/.ringserve/login", "/private/big.bin"
	content, form, rest := noise()[:3<<20+7], loginForm("ada", adaPassword), fmt.Sprintf("Range: bytes=%d-", had)
	eachEngine(t, func(t *testing.T, f *fixture) {
		p, authority := f.servePrivateTLS(content)
		base := "https://" + p.address

		t.Run("Go", func(t *testing.T) {
			c := p.in(t).dialHTTP2("https")
			c.finish(c.get(big), 401, "")
			cookie, _, _ := strings.Cut(c.finish(c.post(login, strings.NewReader(form), formType), 303, "").Get("Set-Cookie"), ";")
			tag := c.finish(c.get(big, "Cookie: "+cookie), 200, content).Get("ETag")
			c.finish(c.get(big, "Cookie: "+cookie, rest, "If-Range: "+tag), 206, content[had:])
		})
		t.Run("curl", func(t *testing.T) {
			f := p.in(t).fixture
			curl := func(args ...string) {
				f.tool("curl", append([]string{"-q", "-fsSL", "--cacert", authority}, args...)...).succeed()
			}
			curl("-c", "jar", "-d", form+"&next="+big, "-o", "whole", base+login)
			f.write("out/resumed", content[:had])
			curl("-b", "jar", "-C", "-", "-o", "resumed", base+big)
			f.expectFile("out/whole", content)
			f.expectFile("out/resumed", content)
		})
		t.Run("nghttp", func(t *testing.T) {
			f := p.in(t).fixture
			nghttp := func(args ...string) string { return f.tool("nghttp", args...).start().expectExit(0).stdout.String() }
			_, cookie, _ := strings.Cut(nghttp("-v", "-H", formType, "-d", f.write("form", form), base+login), "set-cookie: ")
			cookie, _, _ = strings.Cut(cookie, ";")
			whole, end := nghttp("-H", "Cookie: "+cookie, base+big), nghttp("-H", "Cookie: "+cookie, "-H", rest, base+big)
			if whole != content || end != content[had:] {
				t.Errorf("got %d and %d bytes, which are not the file and its end", len(whole), len(end))
			}
		})
		p.expectOnlyHTTP2()
	})
}

// in returns the server's address and fixture, for a subtest.
func (p *process) in(t *testing.T) *process {
	return &process{fixture: &fixture{t, p.engine, p.dir}, network: p.network, address: p.address}
}

func TestChromiumSignsInDownloadsAndResumesOverHTTP2(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		b := f.browser()
		b.allowError("status of 40")
		_, err := chromedp.Call(b.tab, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: f.path("saved")})
		f.must(err)
		p, _ := f.servePrivateTLS(noise(), "--rate=256KiB/s")
		b.signInAt("https://" + p.address + "/private/")
		b.await("#account", "ada")
		b.click(`a[href^="big.bin"]`)
		now := f.awaitStatus("a part has arrived", func(now status.Status) bool {
			return len(now.Transfers) == 1 && now.Transfers[0].Received > 64<<10 && b.read("saved/big.bin.crdownload") != ""
		})
		f.ctl("kick", now.Transfers[0].ID)
		f.ctl("set", "rate=none")
		b.resumeDownload()
		b.awaitSaved("big.bin", noise())
		p.expectOnlyHTTP2()
	})
}

// resumeDownload presses Resume in the browser's list of downloads.
func (b *browser) resumeDownload() {
	b.t.Helper()
	const button = `document.querySelector("downloads-manager")?.shadowRoot?.querySelector("downloads-item")?.shadowRoot?.querySelector("#pause-or-resume")`
	b.allowError("chrome://fileicon/")
	b.open("chrome://downloads")
	testenv.Eventually(b.t, "the download can be resumed", func() bool { return b.eval(button+"?.textContent.trim()") == "Resume" })
	b.eval(button + ".click()")
}
