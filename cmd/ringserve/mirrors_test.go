package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// A mirror is what one public mirror's nginx configuration does, written for both servers.
type mirror struct {
	nginx, toml string   // In both, /srv stands for the fixture's folder.
	fields      []string // They are compared, beside Location.

	// answers maps each request, as "HOST PATH" or "PATH", to its status.
	answers map[string]int
}

var mirrorFiles = []string{
	"mirror/debian/dists/stable/Release", "mirror/debian/pool/a.deb", "mirror/fedora/b.rpm", "mirror/ctan/c.bin",
	"mirror/centos/8.5/isos/x86_64/os-dvd1.iso", "mirror/centos/8.5/isos/x86_64/os-boot.iso", "mirror/linuxmint-packages/d.deb",
	"mirror/wikimedia/moved.txt", "mirror/internal/footer.html", "mirror/zoom/deb/pool/main/z/zoom/z.deb",
	"wikimedia/index.html", "wikimedia/dumps/e.txt", "theme/style.css",
}

// clarkson's file for ringserve is the manual's.
var clarkson = mirror{
	nginx: `server { listen ADDRESS; root /srv/mirror; autoindex on;
		location = / { return 301 /home; }
		location = /software.html { return 301 /projects; }
		location = /wikimedia { return 301 https://wikimedia.mirror.example.org/; }
		location ~ ^/(home|projects) { proxy_pass http://127.0.0.1:30301; }
		location = /centos/8.5/isos/x86_64/os-dvd1.iso { return 403; }
		rewrite ^/linuxmint/packages/(.*)$ /linuxmint-packages/$1 permanent;
	}
	server { listen ADDRESS; server_name wikimedia.mirror.example.org; root /srv/wikimedia; }`,
	answers: map[string]int{
		"/": 301, "/home": 200, "/projects/a?b=c": 200, "/software.html": 301, "/wikimedia": 301, "/wikimedia/moved.txt": 200,
		"/linuxmint/packages/d.deb?x=1": 301, "/linuxmint/packages/": 301, "/linuxmint-packages/d.deb": 200, "/debian": 301, "/debian/": 200,
		"/centos/8.5/isos/x86_64/os-dvd1.iso": 403, "/centos/8.5/isos//x86_64/os-dvd1.%69so": 403, "/centos/8.5/isos/x86_64/os-boot.iso": 200,
		"/missing": 404, "wikimedia.mirror.example.org /": 200, "wikimedia.mirror.example.org /dumps/": 403,
		"wikimedia.mirror.example.org /dumps/e.txt": 200, "wikimedia.mirror.example.org /software.html": 404,
	},
}

var arch = mirror{
	nginx: `server { listen ADDRESS; server_name geo.example.org; root /srv/mirror; autoindex on; add_header X-Served-By node1 always; }
		server { listen ADDRESS; server_name node1.example.org; root /srv/mirror; autoindex on; }`,
	toml: `[[site]]
		hosts = ["geo.example.org"]
		root = "/srv/mirror"
		header = ["X-Served-By: node1"]
		[[site]]
		hosts = ["node1.example.org"]
		root = "/srv/mirror"`,
	fields: []string{"X-Served-By"},
	answers: map[string]int{
		"geo.example.org /fedora/b.rpm": 200, "node1.example.org /fedora/b.rpm": 200, "geo.example.org /fedora": 301,
		"geo.example.org /fedora/": 200, "geo.example.org /fedora/b.rpm/": 404, "node1.example.org /missing": 404,
	},
}

var mwt = mirror{
	nginx: `server { listen ADDRESS; root /srv/mirror; autoindex on; expires 2m;
		location = / { expires off; return 301 https://www.example.org/mirrors/; }
		location ^~ /internal { internal; }
		location /assets { alias /srv/theme; expires 4d; }
		location /ctan { add_header Surrogate-Control max-age=21600; }
		location ~* \.(deb|rpm)$ { expires 1y; }
		location ^~ /my { expires off; rewrite ^/my/deb/pool/zoom/(.*)$ /zoom/deb/pool/main/$1 redirect; }
	}`,
	toml: `root = "/srv/mirror"
		mount = ["/assets=/srv/theme"]
		header = ["Cache-Control: max-age=120"]
		rule = [
			{prefix = "/", exact = true, redirect = "https://www.example.org/mirrors/", header = ["Cache-Control:"]},
			{prefix = "/internal", internal = true},
			{prefix = "/assets", header = ["Cache-Control: max-age=345600"]},
			{prefix = "/ctan", header = ["Surrogate-Control: max-age=21600"]},
			{match = "*.deb", header = ["Cache-Control: max-age=31536000"]},
			{match = "*.rpm", header = ["Cache-Control: max-age=31536000"]},
			{prefix = "/my/deb/pool/zoom", redirect = "/zoom/deb/pool/main", redirect-status = 302, header = ["Cache-Control:"]},
		]`,
	fields: []string{"Cache-Control", "Surrogate-Control"},
	answers: map[string]int{
		"/": 301, "/debian/dists/stable/Release": 200, "/debian/pool/a.deb": 200, "/fedora/b.rpm": 200, "/fedora/missing.rpm": 404,
		"/ctan/c.bin": 200, "/assets/style.css": 200, "/internal/footer.html": 404, "/internal/": 404,
		"/my/deb/pool/zoom/z/zoom/z.deb": 302, "/zoom/deb/pool/main/z/zoom/z.deb": 200,
	},
}

func TestMirrorsAnswerAsUnderNginx(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		page, err := os.ReadFile("../../docs/from-nginx.md")
		if err != nil {
			testenv.Missing(t, "needs the source tree: %v", err)
		}
		manual := clarkson
		manual.toml = regexp.MustCompile("(?s)```toml\n(.*?)```").FindStringSubmatch(string(page))[1]
		for _, name := range mirrorFiles {
			f.write(name, "This is "+name)
		}
		application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
		defer application.Close()

		for name, m := range map[string]mirror{"clarkson": manual, "arch": arch, "mwt": mwt} {
			addresses := f.proxyAddresses()
			local := strings.NewReplacer("/srv", f.path(""), "http://127.0.0.1:30301", application.URL, "ADDRESS", addresses[0])
			f.nginx(name, "absolute_redirect off;"+local.Replace(m.nginx), addresses[0])
			ours := f.ringserve("--config", f.write(name+".toml", local.Replace(m.toml))).serve()
			for request, status := range m.answers {
				got, want := f.describeAnswer(ours.address, request, m.fields), f.describeAnswer(addresses[0], request, m.fields)
				if got != want || !strings.HasPrefix(got, fmt.Sprint(status)) {
					t.Errorf("%s, %s: want status %d; ringserve gives %s, and nginx %s", name, request, status, got, want)
				}
			}
		}
	})
}

// describeAnswer leaves out the text of errors, redirects and listings, which is each server's own.
func (f *fixture) describeAnswer(address, request string, fields []string) string {
	host, path, hasHost := strings.Cut(request, " ")
	if !hasHost {
		host, path = "mirror.example.org", request
	}
	r, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, "http://"+address+path, nil)
	f.must(err)
	r.Host = host
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	f.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	f.must(err)
	if strings.Contains(string(body), "<html") || response.StatusCode != http.StatusOK {
		body = nil
	}
	text := fmt.Sprintf("%d %q to %q", response.StatusCode, body, response.Header.Get("Location"))
	for _, name := range fields {
		text += fmt.Sprintf(", %s %q", name, response.Header.Values(name))
	}
	return text
}
