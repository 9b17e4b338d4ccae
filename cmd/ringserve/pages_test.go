package main

import (
	"crypto/sha256"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ringserve/ringserve/internal/testenv"
)

func (b *browser) expectTrue(what, expression string) {
	b.t.Helper()
	if got := b.eval(expression); got != "true" {
		b.t.Errorf("want that %s, but %s gives %s", what, expression, got)
	}
}

// eachLook runs check on a desktop and on a phone, light and dark, and ends on the light desktop.
func (b *browser) eachLook(name string, check func()) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			b.emulate(width, 700, scheme)
			b.expectTrue("the page fits the window", "document.documentElement.scrollWidth <= innerWidth")
			check()
			b.screenshot(fmt.Sprint(name, "-", width, "-", scheme))
		}
	}
}

// The cases share one server and one browser, which are slow to start.
func TestListingsAndErrorPagesInChromium(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"Łódź.txt", "Straße.txt", "zebra.txt", "photo\u202egpj.exe", "deep/ok"} {
			f.write("root/d/"+name, name)
		}
		f.must(os.Chmod(f.write("root/d/deep/secret", ""), 0))
		for i := range 450 {
			f.path(fmt.Sprintf("root/long/%d/x", i))
		}
		f.path("root/private/x")
		f.must(os.Chmod(filepath.Dir(f.path("state/x")), 0o777))
		p := f.ringserve("--digests", "--digest-file", f.path("state/digests"), "--protect=/private", "--accounts", f.path("state/users.db"), "--open-registration").
			unprivileged().serve()
		b := f.browser()
		b.allowError("status of 404")
		_, err := chromedp.Call(b.tab, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "deny"})
		f.must(err)

		user := strings.Repeat("w", 32)
		b.open(p.url("/private/")).follow(`a[href*="register"]`)
		b.submitForm(map[string]string{"name": user, "password": adaPassword, "again": adaPassword})

		checkErrorPage(b, p, user)
		checkDigests(b)
		checkFilter(b)
		b.click(`button[name="tar"]`)
		b.await("#omitted", "The archive is incomplete: it leaves out 1 file or folder that the server may not read.")
		b.screenshot("incomplete-archive")
		b.follow("tbody a")
		b.await("tbody td:nth-child(2)", "7 B", "unreadable")
		checkArrowKeys(b.open(p.url("/long/")))
		b.expectOnlyRequestsTo(p.url("/"))
	})
}

// checkErrorPage ends in /d/.
func checkErrorPage(b *browser, p *process, user string) {
	b.open(p.url("/d/gone/file.iso")).await("h1", "Nothing was found here")
	b.await("#account, #sign-out", user, "Sign out")
	b.eachLook("error", func() {})
	b.follow("#nearest")
	b.await("tbody a", "deep/", "Łódź.txt", "photo[U+202E]gpj.exe", "Straße.txt", "zebra.txt")
}

func checkDigests(b *browser) {
	var digests []string
	for _, content := range []string{"Łódź.txt", "photo\u202egpj.exe", "Straße.txt", "zebra.txt"} {
		digests = append(digests, fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
	}
	b.await("td code", digests...)
	b.eachLook("listing", func() {
		b.expectTrue("digests and Sign out are whole", `[...document.querySelectorAll("td code, td button, #sign-out")].every(e =>
			e.scrollWidth <= e.offsetWidth && e.getBoundingClientRect().right <= e.closest("tr, body").getBoundingClientRect().right)`)
		b.expectTrue("the filter has room", "filter.offsetWidth >= 180")
	})
	b.eval(`addEventListener("copy", () => window.copied = getSelection().toString())`)
	b.click("td button")
	b.await("td button", "Copied", "Copy", "Copy", "Copy")
	b.expectTrue("the digest is copied", fmt.Sprintf("window.copied == %q", digests[0]))
}

func checkFilter(b *browser) {
	b.eval(`table.addEventListener("click", event => { event.preventDefault(); window.opened = event.target.textContent })`)
	b.press("/" + kb.Enter + " " + kb.Enter)
	b.expectTrue("Enter in an empty filter opens nothing", "window.opened === undefined")
	for words, name := range map[string]string{"lodz": "Łódź.txt", "ŁÓD": "Łódź.txt", "strasse": "Straße.txt"} {
		b.press(kb.Escape + "/" + words + kb.Enter)
		b.await("tbody a", name)
		b.expectTrue("Enter opens the first match", fmt.Sprintf("window.opened == %q", name))
	}
	inBrowser(b, chromedp.Reload())
}

func checkArrowKeys(b *browser) {
	b.eval(`document.querySelector('a[href="300/"]').scrollIntoView()`)
	testenv.Eventually(b.t, "the page has scrolled", func() bool { return b.eval("scrollY > 5000") == "true" })
	b.press(kb.ArrowDown)
	b.expectTrue("Down starts on the screen", "Math.abs(parseInt(document.activeElement.textContent) - 300) <= 1")

	b.eval(`document.querySelector('a[href="399/"]').focus()`)
	b.press(kb.ArrowDown + kb.Escape + kb.ArrowDown)
	b.await("a:focus", "401/")
	b.press("n" + kb.ArrowDown)
	b.await("a:focus", "400/")

	b.eval("scrollTo(0, 0)")
	b.press(kb.ArrowDown)
	b.await("a:focus", "449/")
	b.press(kb.ArrowUp)
	b.expectTrue("Up from the first row leads to the filter", "document.activeElement == filter")
}

func TestAnErrorPageKeepsWithinASignedLink(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/private/dir/sub/file", guarded)
		_, folderQuery, _ := strings.Cut(f.signed("/private/dir/", "--recursive"), "?")
		fileLink := f.signed("/private/dir/sub/gone")
		p := f.protecting("--secret-file", f.path("secret")).serve()
		for target, want := range map[string]string{
			"/private/dir/sub/gone/x?" + folderQuery: "/private/dir/sub/",
			fileLink:                                 "/",
		} {
			page, err := io.ReadAll(p.dial().request(target, "Accept: text/html").response().Body)
			f.must(err)
			_, href, _ := strings.Cut(string(page), `id="nearest" href="`)
			href, _, _ = strings.Cut(html.UnescapeString(href), `"`)
			if folder, _, _ := strings.Cut(href, "?"); folder != want {
				t.Fatalf("%s leads to %q, want %s", target, href, want)
			}
			p.get(href, 200, "")
		}
	})
}
