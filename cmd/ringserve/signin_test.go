package main

import (
	"fmt"
	"net/url"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/ringserve/ringserve/internal/testenv"
)

// follow clicks, and waits for the next page.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.eval("window.left = true")
	b.click(selector)
	testenv.Eventually(b.t, "the next page has loaded", func() bool {
		loaded, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("!window.left && document.readyState == 'complete'"))
		return loaded
	})
}

func (b *browser) submitForm(fields map[string]string) {
	b.t.Helper()
	for name, value := range fields {
		b.eval(fmt.Sprintf("document.forms[0].elements[%q].value = %q", name, value))
	}
	b.follow("form button")
}

func TestSignInWithABrowser(t *testing.T) {
	t.Parallel()
	const folder, file = `<i>"100%" & 'é'?#`, `<img src=x>"'.bin`
	f := newFixture(t, "auto")
	f.write("root/private/"+folder+"/"+file, guarded)
	p := f.protecting("--accounts", f.path("users.db"), "--open-registration").serve()
	b := f.browser()
	b.allowError("status of 403")
	_, err := chromedp.Call(b.tab, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: f.path("saved")})
	f.must(err)
	expectFolder := func() {
		t.Helper()
		b.await("#account", "ada")
		if path := b.eval("decodeURIComponent(location.pathname)"); path != "/private/"+folder+"/" {
			t.Fatalf("the browser is at %s", path)
		}
	}
	signOut := func() {
		t.Helper()
		b.follow("#sign-out")
		b.await("h1", "Sign in")
	}

	b.open(p.url("/private/"+url.PathEscape(folder)+"/")).await("h1", "Sign in")
	b.follow("footer a")
	b.screenshot("register")
	b.submitForm(map[string]string{"name": "Ada", "password": adaPassword, "again": adaPassword})
	expectFolder()
	signOut()

	b.emulate(390, 700, "dark")
	b.submitForm(map[string]string{"name": `"><b>ada`, "password": adaPassword})
	b.await("[role=alert]", "The name or the password is wrong.")
	b.screenshot("sign-in-wrong")
	b.submitForm(map[string]string{"name": "ada", "password": adaPassword})
	expectFolder()
	if cookies := b.eval("document.cookie"); cookies != "" {
		t.Errorf("a script can read %s", cookies)
	}
	b.click(`a[href$=".bin"]`)
	testenv.Eventually(t, "the file is saved", func() bool { return f.read(`saved/_img src=x__'.bin`) == guarded })
	signOut()
	b.expectOnlyRequestsTo(p.url("/"))
}
