package main

import (
	"os"
	"strings"
	"testing"
	"time"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/ringserve/ringserve/internal/testenv"
)

// awaitText waits until the page holds part. Unlike await, it can span a navigation.
func (b *browser) awaitText(part string) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		text, _ := chromedp.Run(b.tab, chromedp.Evaluate[string]("document.readyState == 'complete' ? document.body.innerText : ''"))
		if strings.Contains(text, part) {
			return
		}
		if time.Since(start) > waitTimeout {
			b.t.Fatalf("the page shows %.300q, want %q", text, part)
		}
	}
}

func (b *browser) signInAt(url string) {
	b.t.Helper()
	b.open(url).submitForm(map[string]string{"name": "ada", "password": adaPassword})
}

func (b *browser) awaitSaved(name, content string) {
	b.t.Helper()
	testenv.Eventually(b.t, name+" is saved", func() bool { return b.read("saved/"+name) == content })
}

func TestAccountPagesInABrowser(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		b := f.browser()
		b.allowError("status of 40")
		_, err := chromedp.Call(b.tab, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: f.path("saved")})
		f.must(err)
		f.write("root/private/a.txt", guarded)
		f.write("root/private/a.bin", guarded)
		f.write("root/public.txt", ten)
		f.must(os.Chmod(f.write("programs/cached", "#!/bin/sh\nprintf 'Content-Type: text/plain\\nCache-Control: max-age=3600\\n\\nfrom a program'\n"), 0o755))
		dsn := f.withAda("users.db")
		p := f.protecting("--accounts", dsn, "--secret-file", f.write("secret", linkSecret), "--open-registration", "--digests",
			"--cgi=/cgi="+f.path("programs"), "--protect=/cgi").serve()

		b.expectBackAfterSignOut(p)
		b.expectSignInForADownload(p)
		b.expectRegisterTwice(p)
		b.expectSignOutWithoutListings(f.protecting("--accounts", dsn, "--no-listing").serve())
		b.expectFolderLinks(f.ringserve("--protect=/", "--secret-file", f.path("secret")).serve())
	})
}

func (b *browser) expectBackAfterSignOut(p *process) {
	b.signInAt(p.url("/private/"))
	pages := []struct{ target, shows string }{
		{"/private/a.txt", guarded}, {"/private/", "a.txt"}, {"/private/?json", `"a.txt"`},
		{"/private/a.txt?sha256", "  a.txt"}, {"/cgi/cached", "from a program"},
	}
	for _, page := range pages {
		b.open(p.url(page.target)).awaitText(page.shows)
	}
	if !b.archiveHoldsSecret("default") {
		b.t.Error("a user's archive lacks the protected file")
	}
	b.open(p.url("/")).follow("#sign-out")
	b.awaitText("Sign in")

	// Signing out may have added an entry for the same page.
	for b.eval("location.pathname") == "/" {
		b.goBack()
	}
	for i := len(pages) - 1; i >= 0; i-- {
		if next := b.eval("new URLSearchParams(location.search).get('next')"); next != pages[i].target {
			b.t.Errorf("Back to %s shows %.80q", pages[i].target, b.eval("document.body.innerText"))
		}
		b.goBack()
	}
	// A download has no entry in the history, so this asks the cache as Back would.
	b.allowError("ERR_CACHE_MISS")
	if b.open(p.url("/public.txt")).archiveHoldsSecret("only-if-cached") {
		b.t.Error("the archive is still in the cache")
	}
}

// goBack waits until the previous entry of the history has loaded.
func (b *browser) goBack() {
	b.t.Helper()
	left := b.eval("navigation.currentEntry.index")
	b.eval("setTimeout(() => history.back())")
	testenv.Eventually(b.t, "the previous page has loaded", func() bool {
		loaded, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("document.readyState == 'complete' && navigation.currentEntry.index < "+left))
		return loaded
	})
}

func (b *browser) archiveHoldsSecret(cacheMode string) bool {
	b.t.Helper()
	b.eval("window.archive = null, fetch('/private/?tar', {mode: 'same-origin', cache: '" + cacheMode + "'})" +
		".then(r => r.text(), () => '').then(text => window.archive = text)")
	testenv.Eventually(b.t, "the archive has arrived", func() bool { return b.eval("window.archive !== null") == "true" })
	return strings.Contains(b.eval("window.archive"), guarded)
}

func (b *browser) expectSignInForADownload(p *process) {
	b.open(p.url("/private/a.bin")).submitForm(map[string]string{"name": "ada", "password": "not the password"})
	b.await("[role=alert]", "The name or the password is wrong.")
	b.submitForm(map[string]string{"name": "ada ", "password": adaPassword})
	b.awaitSaved("a.bin", guarded)
	b.await("h1", "Signed in")
	b.await("[role=alert]")
	b.screenshot("signed-in-download")
	b.follow("form button")
	b.await("h1", "Sign in")

	b.signInAt(p.url("/private/a.txt"))
	b.awaitText(guarded)
	b.open(p.url("/private/")).follow("#sign-out")
}

func (b *browser) expectRegisterTwice(p *process) {
	b.open(p.url("/.ringserve/register?next=/private/"))
	b.eval(`window.left = true, Object.entries({name: "bob", password: "long enough", again: "long enough"}).forEach(([name, value]) => document.forms[0].elements[name].value = value)`)
	b.eval("document.forms[0].requestSubmit(), setTimeout(() => document.forms[0].requestSubmit(), 40)")
	b.awaitText("a.txt")
	b.await("#account", "bob")
	b.follow("#sign-out")
}

func (b *browser) expectSignOutWithoutListings(p *process) {
	b.signInAt(p.url("/private/"))
	b.await("#account", "ada")
	b.screenshot("no-listing")
	b.open(p.url("/")).follow("#sign-out")
	b.open(p.url("/private/a.txt")).await("h1", "Sign in")
}

func (b *browser) expectFolderLinks(p *process) {
	b.write("root/private/a d/inner/b.bin", "inner")
	b.write("root/private/a d/site/index.html", `<!doctype html><link rel="icon" href="data:,"><a href="page.txt">page</a>`)
	b.write("root/private/a d/site/page.txt", "a page of the site")

	b.open(p.url("/private/")).await("[role=alert]", "This needs a signed link.")
	b.await("a")

	b.open(p.url(b.signed("/private/a d/"))).awaitText("inner/")
	b.screenshot("link-names-only")
	b.await("a, form")

	link := p.url(b.signed("/private/a d/", "--recursive"))
	b.open(link).await("h1 a")
	b.screenshot("link-folder")
	b.follow(`a[href^="inner/"]`)
	b.click(`a[href^="b.bin"]`)
	b.awaitSaved("b.bin", "inner")
	b.follow("h1 a")
	b.click("button[name=tar]")
	testenv.Eventually(b.t, "the archive is saved", func() bool { return strings.Contains(b.read("saved/a d.tar"), "a page of the site") })
	b.follow(`a[href^="site/"]`)
	b.follow("a")
	b.awaitText("a page of the site")
	b.open(p.url("/private/a.txt")).await("[role=alert]", "This needs a signed link.")
}
