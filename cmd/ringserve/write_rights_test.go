package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const writeRules = `root = "root"
auth = ["ada:secret", "lin:secret", "bob:secret"]
secret-file = "secret"
upload = ["/home", "/in", "/again"]
open-upload = true
min-free = "0"
mount = ["/again=root/home"]
cgi = ["/cgi=programs"]
protect = ["/cgi"]

[[rule]]
prefix = "/home/{user}"
read = ["{user}", "lin"]
write = ["{user}"]

[[rule]]
prefix = "/in/box"
read = ["lin"]
write = ["*"]

[[rule]]
prefix = "/in/team/ada"
read = ["ada"]

[[rule]]
prefix = "/in/frozen"
write = []
`

// expectWrite sends a request, whose body is "new" if it is a PUT.
func (p *process) expectWrite(method, target string, status int, fields ...string) {
	p.t.Helper()
	body := map[string]string{"PUT": "new"}[method]
	head := append([]string{method + " " + target + " HTTP/1.1", "Host: test", fmt.Sprint("Content-Length: ", len(body))}, fields...)
	c := p.dial()
	defer c.stream.Close()
	c.send(strings.Join(head, "\r\n")+"\r\n\r\n"+body).expect(status, "")
}

func TestWriteRights(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"home/ada/old", "in/box/old", "in/team/ada/old", "in/frozen/old"} {
			f.write("root/"+name, ofAda)
		}
		f.write("secret", linkSecret)
		f.must(os.Chmod(f.write("programs/run", "#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\nran'\n"), 0o755))
		p := f.ringserve("--config", f.write("rights.toml", writeRules)).serve()
		for _, folder := range []string{"/home/ada/", "/again/ada/", "/in/team/ada/"} {
			p.expectWrite("PUT", folder+"new", 401)
			for _, other := range []string{asLin, asBob} {
				p.expectWrite("PUT", folder+"new", 403, other)
				p.expectWrite("MKCOL", folder+"new", 403, other)
				p.expectWrite("DELETE", folder+"old", 403, other)
				p.expectWrite("MOVE", folder+"old", 403, other, "Destination: /in/taken")
			}
			p.expectWrite("PUT", folder+"new", 201, asAda)
			p.expectWrite("PUT", folder+"new", 204, asAda)
			p.expectWrite("DELETE", folder+"new", 204, asAda)
		}
		p.expectWrite("PUT", "/home/bob/first", 201, asBob)
		p.expectWrite("PUT", "/home/other", 403, asBob)
		p.expectWrite("MOVE", "/home/bob/first", 403, asBob, "Destination: /home/ada/planted")
		p.expectWrite("DELETE", "/in/team/", 403, asBob)
		p.expectWrite("MOVE", "/in/team/", 403, asBob, "Destination: /in/open/")
		p.expectWrite("PUT", "/in/frozen/new", 403, asAda)
		p.get("/in/frozen/old", 200, ofAda)

		p.expectWrite("PUT", "/in/box/new", 201)
		p.expectStatuses("/in/box/new", 401, 403, 200, 403)
		p.expectWrite("PUT", "/in/box/old", 403, asBob)
		p.expectWrite("DELETE", "/in/box/new", 204, asLin)

		p.expectWrite("PUT", p.signed("/home/ada/old", "--upload"), 403)
		p.expectWrite("PUT", p.signed("/cgi/run", "--upload"), 403)
		p.expectWrite("PUT", p.signed("/home/ada/sent", "--upload"), 201)
		for _, name := range []string{"home/ada/old", "in/box/old", "in/team/ada/old"} {
			f.expectFile("root/"+name, ofAda)
		}
	})
}

func TestAnUploadLinkCreatesOnePath(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/private/old", guarded)
	p := f.protecting("--upload=/private", "--min-free=0", "--secret-file", f.write("secret", linkSecret)).serve()
	link := f.signed("/private/sub/a b", "--upload")
	_, query, _ := strings.Cut(link, "?")
	p.expectWrite("PUT", "/private/other?"+query, 403)
	p.expectWrite("MKCOL", link, 403)
	p.expectWrite("PUT", link, 201)
	f.expectFile("root/private/sub/a b", "new")
	f.write("root/private/sub/a b", "kept")
	for _, method := range []string{"PUT", "GET", "DELETE"} {
		p.expectWrite(method, link, 403)
	}
	f.expectFile("root/private/sub/a b", "kept")

	_, folderQuery, _ := strings.Cut(f.signed("/private/", "--recursive"), "?")
	p.expectWrite("PUT", "/private/new?"+folderQuery, 403)
	p.expectWrite("PUT", "/private/new", 403, "Cookie: ringserve_link="+folderQuery)
	p.expectWrite("PUT", f.signed("/private/new"), 403)
	p.expectWrite("PUT", f.signed("/ten2", "--upload"), 405)
}

func TestUploadsWithOpenRegistrationOrListedUsers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/in/a/file", ten)
	for rule, status := range map[string]int{
		"prefix = '/in'\nread = ['ada']":                   1,
		"prefix = '/in/a'\nwrite = ['ada']":                1,
		"prefix = '/in'\nmatch = '*.iso'\nwrite = ['ada']": 1,
		"prefix = '/in/{user}/a'\nwrite = ['{user}']":      1,
		"prefix = '/in/{user}'\nwrite = ['{user}']":        0,
		"prefix = '/'\nwrite = ['ada']":                    0,
	} {
		config := f.write("open.toml", "[[rule]]\n"+rule)
		p := f.ringserve("check", "--upload=/in", "--open-registration", "--accounts", f.path("users.db"), "--config", config).start().expectExit(status)
		if status != 0 {
			expectParts(t, p.stderr.String(), "--open-registration", "write list")
		}
	}
	p := f.ringserve("check", "--upload=/in", "--auth=ada:secret").start().expectExit(0)
	expectParts(t, p.stderr.String(), "anyone can read everything", "--protect /")
}
