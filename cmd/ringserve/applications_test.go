package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

const internalRule = "[[rule]]\nprefix = '/store'\ninternal = true\n"

// application answers with the request that it got, unless the path's last name asks for something else.
func application(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:] {
	case "download":
		w.Header().Set("X-Accel-Redirect", "/store/file")
		w.Header().Set("Content-Disposition", "attachment; filename=a.iso")
		w.Header().Set("Content-Length", "10") // No body follows.
	case "stall":
		<-r.Context().Done()
	case "cut":
		_, _ = io.WriteString(w, "half")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case "hangup":
		panic(http.ErrAbortHandler)
	default:
		request, _ := httputil.DumpRequest(r, true)
		_, _ = w.Write(request)
	}
}

func (f *fixture) newApplication() *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(application))
	f.t.Cleanup(server.Close)
	return server
}

func (f *fixture) startApplication() (url string) {
	server := f.newApplication()
	server.Start()
	return server.URL
}

func TestProxyPassesRequestsOn(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		url := f.startApplication()
		p := f.ringserve("--proxy=/app=" + url).unprivileged().serve()
		forged := []string{
			"X-Forwarded-For: 192.0.2.1", "X-Forwarded-Host: forged", "X-Forwarded-Proto: https", "X-Forwarded-User: forged",
			"X_Forwarded_For: forged", "X-Forwarded-Port: forged", "X-Forwarded-Prefix: /forged", "Forwarded: for=forged", "Proxy: forged", "X-Accel-Mapping: forged",
			"X.Forwarded.User: forged", "X-Real~IP: forged",
		}
		got := p.dial().request("/app/a%2Fb%20c?x=1;y=%", append(forged, basic("own", "own"), "Connection: Upgrade", "Upgrade: h2c")...).programOutput()
		expectParts(t, got, "GET /app/a%2Fb%20c?x=1;y=% ", "Host: test", "X-Forwarded-For: 127.0.0.1\r", "X-Forwarded-Host: test", "X-Forwarded-Proto: http\r", basic("own", "own"))
		expectNoParts(t, got, "forged", "Upgrade", "Accept-Encoding")

		body := noise()[:300_000]
		if got := p.dial().post("/app", len(body)).send(body).programOutput(); !strings.HasSuffix(got, body) {
			t.Errorf("the application got %d bytes, and not the body", len(got))
		}
		p.get("/ten", 200, ten)
		p.get("/apple", 404, "")
		p.dial().request("/app/", "Connection: Upgrade", "Upgrade: WebSocket").expect(501, "501 Not Implemented: this server does not pass on WebSockets or other tunnels.\n")
		f.expectCut(p.dial().request("/app/cut").response())
		p.get("/app/hangup", 502, "")
		p.stderr.await(t, "an application did not answer")

		// A request that an application sends back is refused.
		_, mark, _ := strings.Cut(got, "Cdn-Loop: ")
		mark, _, _ = strings.Cut(mark, "\r")
		p.dial().request("/app/", "Cdn-Loop: "+mark).expect(508, "")

		behind := f.ringserve("--proxy=/app="+url, "--trusted-proxy=127.0.0.1", "--base-path=/files").serve()
		got = behind.dial().request("/files/app/a%2Fb", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-Host: front", "X-Forwarded-Proto: https", "X-Forwarded-Port: 8443").programOutput()
		expectParts(t, got, "X-Forwarded-For: 192.0.2.1\r", "X-Forwarded-Host: front", "X-Forwarded-Proto: https", "X-Forwarded-Port: 8443")
		expectParts(t, got, "GET /app/a%2Fb ", "X-Forwarded-Prefix: /files\r")
		expectParts(t, behind.dial().request("/files%2Fapp/a").programOutput(), "GET /app/a ")
		expectParts(t, behind.dial().request("/%66iles/app/a%2Fb", "X-Forwarded-Prefix: /other").programOutput(), "GET /app/a%2Fb ")
		expectNoParts(t, behind.dial().request("/files/app/", "X_Forwarded_User: forged", "X-Forwarded.User: forged").programOutput(), "forged")

		impatient := f.ringserve("--proxy=/app="+url, "--idle-timeout=1s").serve()
		impatient.get("/app/stall", 504, "")
		impatient.stderr.await(t, "an application did not answer")
	})
}

func TestProxyOfEverythingBesideInternalFiles(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/store/file", ten)
		f.script("get", `printf 'X-Accel-Redirect: /store/file\n\nunsent'`)
		config := f.write("config.toml", fmt.Sprintf("proxy = ['/=%s']\n%s[[rule]]\nprefix = '/closed/part'\ndeny = ['127.0.0.1']\n", f.startApplication(), internalRule))
		p := f.gateway("--config", config, "--protect=/admin", "--protect=/cgi/other", "--accounts", f.withAda("users.db")).serve()
		expectNoParts(t, p.stderr.String(), `"/admin"`, `"/closed/part"`)

		fields := p.dial().request("/download", "Range: bytes=4-").expect(206, ten[4:])
		if fields.Get("Content-Disposition") != "attachment; filename=a.iso" || fields.Get("X-Accel-Redirect") != "" {
			t.Errorf("the fields are %v", fields)
		}
		p.get("/cgi/get", 200, ten)
		for target, status := range map[string]int{
			"/": 200, "/store/file": 404, "/closed/part/a": 403, "/admin/a": 401, "//%61dmin": 401, "/.ringserve": 404, "/.ringserve/a": 404,
		} {
			p.get(target, status, "")
		}
		got := p.dial().request("/admin/a", p.signIn("ada", adaPassword)+"; theme=dark", "Authorization: Bearer token").programOutput()
		expectParts(t, got, "Cookie: theme=dark\r", "X-Forwarded-User: ada", "Bearer token")
		expectNoParts(t, got, "ringserve_session")
		expectNoParts(t, p.dial().request("/public", basic("ada", adaPassword)).programOutput(), "Authorization")
	})
}

func TestRedirectedFilesCountAgainstTheQuota(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/store/file", noise()[:2<<20])
		p := f.ringserve("--config", f.write("config.toml", internalRule), "--proxy=/app="+f.startApplication(), "--client-quota=1MiB/1h").serve()
		p.get("/app/download", 200, noise()[:2<<20])
		p.get("/app/download", 429, "")
	})
}

func TestProxyTargetsInTheSandbox(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		local, secure, cert := f.newApplication(), f.newApplication(), testenv.NewCertificate(t, "test")
		listener, err := net.Listen("unix", f.path("run/app"))
		f.must(err)
		f.must(local.Listener.Close())
		local.Listener, secure.TLS = listener, cert.Server
		local.Start()
		secure.StartTLS()
		// Go exempts "localhost" from HTTP_PROXY only in lower case.
		named := strings.Replace(f.startApplication(), "127.0.0.1", "LOCALHOST", 1)
		p := f.ringserve("--proxy=/unix=unix:"+f.path("run/app"), "--proxy=/tls="+secure.URL, "--proxy=/named="+named).
			with("SSL_CERT_FILE="+f.write("roots.pem", cert.CertPEM), "HTTP_PROXY="+f.startApplication()).serve()
		for _, prefix := range []string{"/unix", "/tls", "/named"} {
			expectParts(t, p.dial().request(prefix).programOutput(), "GET "+prefix+" ")
		}
		local.Close()
		p.get("/unix", 502, "")
		p.stderr.await(t, "no such file")
	})
}

func TestBadProxySettingsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "epoll")
	for value, remedy := range map[string]string{
		"/app": "a prefix and a URL", "app=http://127.0.0.1": "not a prefix", "/app=127.0.0.1:80": "http://HOST:PORT", "/app=unix:app": "absolute",
		"/app=http://127.0.0.1/base": "keeps its own path", "/app=http://a:b@127.0.0.1": "password", "/app=http://127.0.0.1:70000": "65535",
	} {
		f.ringserve("check", "--proxy="+value).expectError(2, "--proxy: ", remedy)
	}
	f.ringserve("--proxy=/a=http://127.0.0.1", "--proxy=/a/=http://127.0.0.1").expectError(1, "--proxy: ", "give each its own")
	f.ringserve("--proxy=/a=http://localhost", "--chroot").expectError(1, "--proxy: ", "--chroot")
	expectParts(t, f.check("--proxy=/a/=HTTP://[::1]/"), "/a=http://[::1]:80")
}

func TestSignWithANameAndABaseURL(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const base = "https://example.org/files"
		link, hasBase := strings.CutPrefix(f.signed("/private/file", "--name=a b.txt", "--base-url="+base+"/"), base)
		fields := f.protecting("--secret-file", f.path("secret")).serve().get(link, 200, guarded)
		if got := fields.Get("Content-Disposition"); !hasBase || got != `attachment; filename="a b.txt"` {
			t.Errorf("%s gives the disposition %q", link, got)
		}
		f.program(binary, "out", "sign", "/a", "--secret-file", f.path("secret"), "--base-url=example.org").expectError(1, "--base-url: ")
	})
}
