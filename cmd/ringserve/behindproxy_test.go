package main

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"

	"github.com/ringserve/ringserve/internal/testenv"
)

// proxySnippets returns the manual's two snippets in a language: the one that passes the prefix on, and the one that strips it.
func (f *fixture) proxySnippets(language string, passed, stripped *process) (snippets [2]string) {
	page, err := os.ReadFile("../../docs/behind-a-proxy.md")
	if err != nil {
		testenv.Missing(f.t, "needs the source tree: %v", err)
	}
	found := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(found) != len(snippets) {
		f.t.Fatalf("the manual has %d snippets for %s", len(found), language)
	}
	for i, p := range []*process{passed, stripped} {
		snippets[i] = strings.ReplaceAll(found[i][1], "127.0.0.1:8080", p.address)
	}
	return snippets
}

// proxyAddresses returns two free addresses on the loopback.
func (f *fixture) proxyAddresses() (addresses [2]string) {
	for i := range addresses {
		addresses[i] = testenv.FreePort(f.t, "127.0.0.1").String()
	}
	return addresses
}

func (f *fixture) awaitListeners(addresses ...string) {
	for _, address := range addresses {
		testenv.Eventually(f.t, "the proxy listens", func() bool {
			stream, err := net.Dial("tcp", address)
			if err == nil {
				stream.Close()
			}
			return err == nil
		})
	}
}

// nginx starts nginx with the contents of an http block, and waits until it listens on the addresses.
func (f *fixture) nginx(folder, servers string, addresses ...string) {
	config := "daemon off; master_process off; pid nginx.pid; events {} http { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path temp;\n"
	}
	// Debian keeps it outside an ordinary user's PATH.
	f.tool("/usr/sbin/nginx", "-e", "stderr", "-p", f.path(folder), "-c", f.write(folder+"/nginx.conf", config+servers+"}\n")).start()
	f.awaitListeners(addresses...)
}

func (f *fixture) nginxBefore(passed, stripped *process) [2]string {
	addresses, servers := f.proxyAddresses(), ""
	for i, snippet := range f.proxySnippets("nginx", passed, stripped) {
		servers += fmt.Sprintf("server { listen %s;\n%s}\n", addresses[i], snippet)
	}
	f.nginx("nginx", servers, addresses[:]...)
	return addresses
}

func (f *fixture) caddyBefore(passed, stripped *process) [2]string {
	addresses, config := f.proxyAddresses(), "{\nadmin off\nauto_https off\n}\n"
	for i, snippet := range f.proxySnippets("caddyfile", passed, stripped) {
		config += fmt.Sprintf("http://%s {\nbind 127.0.0.1\n%s}\n", addresses[i], snippet)
	}
	f.tool("caddy", "run", "--adapter=caddyfile", "--config", f.write("Caddyfile", config)).start()
	f.awaitListeners(addresses[:]...)
	return addresses
}

const sampleReadme = "# Example images\n\nThese are **nightly** builds. See [the notes](/ten), and check each with `sha256sum`.\n\n" +
	"```sh\ncurl -O https://example.org/a.iso\n```\n\n| Image | Size |\n|---|--:|\n| Desktop | 4.7 GB |\n| Server | 900 MB |\n\n" +
	"- One\n- [x] Two\n\n> Old builds are removed.\n\n![A dot](dot.svg)\n\n<script>document.title = 'raw'</script>\n"

func TestBehindNginxAndCaddyInABrowser(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	b := f.browser()
	b.allowError("status of 404")
	_, err := chromedp.Call(b.tab, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: f.path("saved")})
	f.must(err)
	f.write("root/a b/README.md", sampleReadme)
	f.write("root/a b/dot.svg", `<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"><circle cx="10" cy="10" r="9" fill="teal"/></svg>`)
	f.write("root/site.css", "#title { letter-spacing: 1px; }")
	f.write("root/private/a b.bin", guarded)
	f.write("root/private/sub/b.txt", ten)
	args := []string{
		"--accounts", f.withAda("users.db"), "--secret-file", f.write("secret", linkSecret), "--trusted-proxy=127.0.0.1",
		"--readme", "--title=Example mirror", "--style=/site.css",
	}
	stripped := f.protecting(args...).serve()
	passed := f.protecting(append(args, "--base-path=/files", "--cors", stripped.url(""))...).serve()
	fileLink, folderLink := f.signed("/private/sub/b.txt"), f.signed("/private/", "--recursive")

	for _, addresses := range [][2]string{f.nginxBefore(passed, stripped), f.caddyBefore(passed, stripped)} {
		for _, address := range addresses {
			base := "http://" + address + "/files"
			t.Log(base)
			b.expectBrowsingUnder(base)
			b.expectSignInUnder(base)
			b.open(base + fileLink).awaitText(ten)
			b.open(base + folderLink).follow(`a[href^="sub/"]`)
			b.open(base + "/private/sub/b.txt").awaitText(ten) // The link's cookie admits this.
			_, err := chromedp.Call(b.tab, storage.ClearCookies, storage.ClearCookiesParams{})
			f.must(err)
		}
	}

	// If-Range is not a safelisted field, so the second request needs a preflight.
	b.open(stripped.url("/site.css")).eval(fmt.Sprintf(`(async url => {
		const tag = (await fetch(url, {method: "HEAD"})).headers.get("ETag");
		const part = await fetch(url, {headers: {"Range": "bytes=-3", "If-Range": tag}, credentials: "include", cache: "no-store"});
		document.body.innerText = [part.status, part.headers.get("Content-Range"), await part.text()].join();
	})(%q)`, passed.url("/files/ten")))
	b.awaitText("206,bytes 7-9/10,789")
	passed.stdout.await(t, `"OPTIONS /files/ten HTTP/1.1" 204`)

	b.open(stripped.url("/a%20b/"))
	for _, scheme := range []string{"light", "dark"} {
		b.emulate(1100, 800, scheme)
		b.screenshot("readme-" + scheme)
	}
}

func (b *browser) expectValue(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Fatalf("%s is %q, want %q", expression, got, want)
	}
}

// awaitSavedOnce waits for a download that holds part, and removes it.
func (b *browser) awaitSavedOnce(name, part string) {
	b.t.Helper()
	testenv.Eventually(b.t, name+" is saved", func() bool { return strings.Contains(b.read("saved/"+name), part) })
	b.must(os.Remove(b.path("saved/" + name)))
}

func (b *browser) expectBrowsingUnder(base string) {
	b.open(base + "/a%20b")
	b.expectValue("location.href", base+"/a%20b/")
	b.expectValue("document.title", "Example mirror: /a b/")
	b.expectValue("getComputedStyle(document.querySelector('#title')).letterSpacing", "1px")
	b.expectValue("document.querySelector('#readme a').href", base+"/ten")
	b.expectValue("document.querySelector('#readme img').naturalWidth", "20")
	b.open(base + "/missing").follow("#nearest")
	b.expectValue("location.href", base+"/")
}

// expectSignInUnder begins at the top folder's listing.
func (b *browser) expectSignInUnder(base string) {
	b.follow(`a[href="private/"]`)
	b.submitForm(map[string]string{"name": "ada", "password": adaPassword})
	b.expectValue("location.href", base+"/private/")
	b.click(`a[href$=".bin"]`)
	b.awaitSavedOnce("a b.bin", guarded)
	b.click("#archive button")
	b.awaitSavedOnce("private.tar", guarded)
	b.follow("#sign-out")
	b.expectValue("location.href", base+"/.ringserve/login?next=%2Ffiles%2Fprivate%2F")
}

func TestFormsAndProgramsUnderAPrefix(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/404.html", "gone")
	f.must(os.MkdirAll(f.path("root/bin"), 0o755))
	f.script("url", `printf 'Content-Type: text/plain\n\n%s' "$REQUEST_SCHEME $HTTPS $HTTP_HOST $SERVER_NAME $SERVER_PORT $SCRIPT_NAME $PATH_INFO $REQUEST_URI"`)
	config := f.write("site.toml", "base-path = '/base/'\nerror-page = ['404=/404.html']\ncors = '*'\nstyle = '/a.css'\n")
	args := []string{"--config", config, "--accounts", f.withAda("users.db"), "--open-registration", f.path("root")}
	behind, direct := f.gateway(append(args, "--trusted-proxy=127.0.0.1")...).serve(), f.gateway(args...).serve()
	forwarded := []string{"X-Forwarded-Prefix: /files", "X-Forwarded-Host: example.org", "X-Forwarded-Proto: https"}

	behind.dial().request("/base/cgi/url/a?b", forwarded...).expect(200, "https on example.org example.org 443 /files/cgi/url /a /files/cgi/url/a?b")
	_, port, _ := net.SplitHostPort(direct.address)
	direct.dial().request("/base/cgi/url/a?b", forwarded...).expect(200, "http  test test "+port+" /base/cgi/url /a /base/cgi/url/a?b")
	behind.dial().request("/base/cgi/url", "X-Forwarded-Host: a/b", "X-Forwarded-Proto: https").expect(200, "https on test test 443 /base/cgi/url  /base/cgi/url")
	direct.get("/base/cgi/missing", 404, "gone")

	expectParts(t, behind.dial().request("/base/.ringserve/login", forwarded...).programOutput(),
		`action="/files/.ringserve/login"`, `href="/files/.ringserve/register?`, `value="/files/"`)
	form := loginForm("ada", adaPassword) + "&next=/elsewhere/"
	fields := behind.dial().post("/base/.ringserve/login", len(form), append(forwarded, "Content-Type: application/x-www-form-urlencoded")...).send(form).expect(303, "")
	expectParts(t, fields.Get("Set-Cookie"), "Path=/files/;", "Secure")
	if got := fields.Get("Location"); got != "/files/" {
		t.Errorf("signing in leads to %q", got)
	}
}

func TestBadPageAndURLFlagsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for flag, value := range map[string]string{"--base-path": "files", "--cors": "example.org", "--style": "site.css", "--error-page": "200=/a"} {
		expectParts(t, f.ringserve(flag, value).start().expectExit(2).stderr.String(), flag, value)
	}
}

func TestALinkToAListingShowsNoReadme(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/private/README", "for users")
	p := f.protecting("--readme", "--secret-file", f.write("secret", linkSecret)).serve()
	expectNoParts(t, p.dial().request(f.signed("/private/")).programOutput(), "for users")
	expectParts(t, p.dial().request(f.signed("/private/", "--recursive")).programOutput(), "for users")
}
