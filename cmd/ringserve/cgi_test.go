package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

const (
	plainHead = `printf 'Content-Type: text/plain\n\n'; `

	// cgiFamily starts a grandchild, and prints its own process id and that one's.
	cgiFamily = plainHead + `echo $$ $(sleep 600 >/dev/null & echo $!); `
)

// script makes a shell program in root/bin. A child process writes it, to avoid ETXTBSY: see install.
func (f *fixture) script(name, text string) {
	f.t.Helper()
	f.tool("install", f.write("source", "#!/bin/sh\n"+text+"\n"), f.path("root/bin/"+name)).succeed()
}

// gateway prepares a server that runs root/bin as /cgi.
func (f *fixture) gateway(args ...string) *process {
	f.must(os.MkdirAll(f.path("root/bin"), 0o755))
	return f.ringserve(append(args, "--cgi=/cgi="+f.path("root/bin"))...).with("TMPDIR=" + f.dir)
}

func (c *client) post(target string, length int, fields ...string) *client {
	c.t.Helper()
	head := append([]string{"POST " + target + " HTTP/1.1", "Host: test", fmt.Sprint("Content-Length: ", length)}, fields...)
	return c.send(strings.Join(head, "\r\n") + "\r\n\r\n")
}

func (c *client) programOutput() string {
	c.t.Helper()
	response := c.response()
	body, err := io.ReadAll(response.Body)
	c.must(err)
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("got %s", response.Status)
	}
	return string(body)
}

// family reads what cgiFamily prints.
func (c *client) family() (response *http.Response, pids []int) {
	c.t.Helper()
	response, pids = c.response(), make([]int, 2)
	_, err := fmt.Fscanln(response.Body, &pids[0], &pids[1])
	c.must(err)
	return response, pids
}

func (f *fixture) awaitExits(pids []int) {
	f.t.Helper()
	testenv.Eventually(f.t, "the program and its grandchild have ended", func() bool { return !alive(pids[0]) && !alive(pids[1]) })
}

func TestCGIVariables(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("sub/env", plainHead+`echo; env; echo "arguments=$# folder=$(pwd)"`)
		p := f.gateway().with("SECRET=x").serve()
		_, port, _ := net.SplitHostPort(p.address)
		root, err := filepath.EvalSymlinks(f.path("root"))
		f.must(err)

		got := p.dial().request("/cgi/sub/env/a%20b/.c/?-s+x%26", "X-Many: 1", "X-Many: 2", "X_Many: forged", "X.Dot: forged", "Proxy: forged",
			"Authorization: Basic Zm9yZ2VkOng=", "Proxy-Authorization: forged", "Cookie: a=1; ringserve-session=forged", "Cookie: __Host-ringserve=forged;b=2").programOutput()
		for _, line := range []string{
			"GATEWAY_INTERFACE=CGI/1.1", "SERVER_PROTOCOL=HTTP/1.1", "SERVER_NAME=test", "SERVER_PORT=" + port, "REMOTE_ADDR=127.0.0.1",
			"REQUEST_METHOD=GET", "REQUEST_URI=/cgi/sub/env/a%20b/.c/?-s+x%26", "SCRIPT_NAME=/cgi/sub/env", "PATH_INFO=/a b/.c/",
			"PATH_TRANSLATED=" + root + "/a b/.c/", "QUERY_STRING=-s+x%26", "HTTP_HOST=test", "HTTP_X_MANY=1, 2", "HTTP_COOKIE=a=1; b=2",
			"arguments=0 folder=" + root + "/bin/sub",
		} {
			expectParts(t, got, "\n"+line+"\n")
		}
		expectParts(t, got, "SERVER_SOFTWARE=ringserve/")
		expectNoParts(t, got, "forged", "AUTH", "SECRET", "RINGSERVE", "HOME=", "HTTPS", "REMOTE_USER", "CONTENT_LENGTH")

		got = p.dial().send("PUT /cgi/sub/env HTTP/1.0\r\nContent-Type: a/b\r\nContent-Length: 0\r\n\r\n").programOutput()
		expectParts(t, got, "REQUEST_METHOD=PUT\n", "\nCONTENT_TYPE=a/b\n", "\nCONTENT_LENGTH=0\n", "QUERY_STRING=\n", "SERVER_NAME=127.0.0.1\n")
		expectNoParts(t, got, "PATH_INFO", "PATH_TRANSLATED", "HTTP_CONTENT")

		certificate, flags := f.issue("test")
		c := f.gateway(append(flags, "--listen-tls=127.0.0.1:0")...).serve().expectCertificate(certificate)
		expectParts(t, c.request("/cgi/sub/env").programOutput(), "HTTPS=on\n", "REQUEST_SCHEME=https\n")
	})
}

func TestCGIKnowsTheUser(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("env", plainHead+"env")
		accounts := "--accounts=" + f.path("state/accounts.db")
		add := f.program(binary, "out", "user", "add", "ada", accounts)
		add.cmd.Stdin = strings.NewReader("a long password\n")
		add.succeed()
		p := f.gateway("--protect=/cgi", accounts).serve()
		p.get("/cgi/env", 401, "")

		credentials := base64.StdEncoding.EncodeToString([]byte("ada:a long password"))
		got := p.dial().request("/cgi/env", "Authorization: Basic "+credentials).programOutput()
		expectParts(t, got, "REMOTE_USER=ada\n", "AUTH_TYPE=Basic\n")
		expectNoParts(t, got, credentials)
	})
}

func TestCGIHeads(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("say", "exec cat")
		f.script("loud", `printf 'a\033[2J\rb\n' >&2; seq 100000 >&2; `+plainHead+"printf done; exit 3")
		p := f.gateway().serve()
		c := p.dial()
		say := func(output string, status int, body string) http.Header {
			t.Helper()
			return c.post("/cgi/say", len(output)).send(output).expect(status, body)
		}
		header := say("Status: 418 Tea\r\nSet-Cookie: a=1\nset-cookie:b=2\r\nConnection: close, X-Hop\nX-Hop: 1\nKeep-Alive: 1\nUpgrade: x\nTransfer-Encoding: gzip\n\r\n<html>", 418, "<html>")
		header.Del("Date")
		if fmt.Sprint(header) != "map[Set-Cookie:[a=1 b=2]]" {
			t.Errorf("the fields are %v", header)
		}
		expectParts(t, say("Location: /ten?a\n\n", 302, "").Get("Location"), "/ten?a")
		expectParts(t, say("Location: http://test/x\nStatus: 301\n\nmoved", 301, "moved").Get("Location"), "http://test/x")
		say("Status: 204\n\nsurplus", 204, "")
		say("Content-Type: a/b\nContent-Length: 2\n\nabsurplus", 200, "ab")

		c.send("HEAD /cgi/loud HTTP/1.1\r\nHost: test\r\n\r\n")
		response, err := http.ReadResponse(c.in, &http.Request{Method: http.MethodHead})
		f.must(err)
		expectParts(t, f.finish(response, 200, "").Get("Content-Type"), "text/plain")
		c.request("/cgi/loud").expect(200, "done")
		p.stderr.await(t, "said more than is logged")
		p.stderr.await(t, "exit status 3")
		expectParts(t, p.stderr.String(), `a\x1b[2J\rb`)
		expectNoParts(t, p.stderr.String(), "\x1b", "text=99")

		for output, reason := range map[string]string{
			"Content-Type: a/b\n":                 "ends before an empty line",
			"Hello, world\n\n":                    "is not a field",
			"Status: 200\nA: b\rC: d\n\n":         "is not a field",
			"A: b\n\n":                            "no Content-Type",
			"Status: 101\n\n":                     "not a status",
			"Status: 200\nStatus: 404\n\n":        "Status twice",
			"Status: 200\nContent-Length: -1\n\n": "not a length",
			strings.Repeat("A: b\n", 7000):        "longer than",
		} {
			p.dial().post("/cgi/say", len(output)).send(output).expect(502, "502 Bad Gateway\n")
			p.stderr.await(t, reason)
		}
	})
}

func TestCGIBodies(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("echo", plainHead+"exec cat")
		f.script("sum", "sum=$(sha256sum); "+plainHead+`echo $CONTENT_LENGTH $sum`)
		f.script("unread", plainHead+"echo unread")
		p := f.gateway().serve()

		// Each half comes back before the next is sent.
		c := p.dial().post("/cgi/echo", 5+len(noise()), "Expect: 100-continue")
		c.expect(100, "")
		response := c.send("first").response()
		_, err := io.ReadFull(response.Body, make([]byte, 5))
		f.must(err)
		go io.WriteString(c.stream, noise()) //nolint:errcheck // A failure would show in the response.
		f.finish(response, 200, noise())

		const chunkedPost = "POST /cgi/sum HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n"
		mebibyte := noise()[:1<<20]
		chunk := "100000\r\n" + mebibyte + "\r\n"
		c.send(chunkedPost+chunk+"1\r\nx\r\n0\r\n\r\n").expect(200, fmt.Sprintf("1048577 %x -\n", sha256.Sum256([]byte(mebibyte+"x"))))
		c.send(chunkedPost)
		for range 64 {
			c.send(chunk)
		}
		c.send("1\r\nx\r\n").expect(413, "")

		p.dial().post("/cgi/unread", 1<<30).expect(200, "unread\n")
		c = p.dial().post("/cgi/sum", 10).send("short")
		f.must(c.stream.(*net.TCPConn).CloseWrite())
		c.expect(400, "")
	})
}

func TestCGIProgramsAreStopped(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("stay", cgiFamily+"sleep 600")
		f.script("exit", cgiFamily+"sleep 600 &")
		f.script("die", cgiFamily+"kill -9 $$")
		p := f.gateway("--cgi-timeout=1h", "--drain-timeout=0s").serve()

		response, pids := p.dial().request("/cgi/exit").family()
		f.finish(response, 200, "")
		f.awaitExits(pids)

		response, pids = p.dial().request("/cgi/die").family()
		f.expectCut(response)
		f.awaitExits(pids)
		p.stderr.await(t, "signal: killed")

		c := p.dial().request("/cgi/stay")
		_, pids = c.family()
		f.must(c.stream.(*net.TCPConn).SetLinger(0))
		c.stream.Close()
		f.awaitExits(pids)

		_, pids = p.dial().request("/cgi/stay").family()
		p.stop()
		f.awaitExits(pids)
		if left, _ := filepath.Glob(f.dir + "/ringserve-cgi-*/*"); len(left) > 0 {
			t.Errorf("temporary folders are left: %q", left)
		}

		p = f.gateway("--cgi-timeout=1h").serve()
		_, pids = p.dial().request("/cgi/stay").family()
		f.must(syscall.Kill(p.serving(), syscall.SIGKILL))
		f.awaitExits(pids)
	})
}

func TestCGIDaemonHoldsUpNoResponse(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("daemon", plainHead+`setsid sh -c 'echo $$; exec sleep 600' & read line; echo end`)
		c := f.gateway("--cgi-timeout=1h").serve().dial().post("/cgi/daemon", 1)
		response, pid := c.response(), 0
		_, err := fmt.Fscanln(response.Body, &pid)
		f.must(err)
		defer syscall.Kill(pid, syscall.SIGKILL) //nolint:errcheck // It ends by itself otherwise.
		c.send("\n")
		f.finish(response, 200, "end\n")
	})
}

func TestCGITimeout(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("stay", cgiFamily+"sleep 600")
		f.script("mute", "sleep 600")
		p := f.gateway("--cgi-timeout=1s").serve()
		mute := p.dial().request("/cgi/mute")
		response, pids := p.dial().request("/cgi/stay").family()
		f.expectCut(response)
		f.awaitExits(pids)
		mute.expect(504, "")
		p.stderr.await(t, "--cgi-timeout")
	})
}

func TestCGIProcessLimit(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("echo", plainHead+"cat")
		p := f.gateway("--cgi-processes=1").serve()
		c := p.dial().post("/cgi/echo", 1)
		response := c.response()
		expectParts(t, p.get("/cgi/echo", 503, "").Get("Retry-After"), "1")
		p.get("/ten", 200, ten)

		waiting := p.dial().request("/cgi/echo")
		c.send("x")
		f.finish(response, 200, "x")
		waiting.expect(200, "")
	})
}

func TestCGIProgramOutlastsAnUpgrade(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("echo", plainHead+`cat >$TMPDIR/body; cat $TMPDIR/body`)
		p := f.gateway("--control", f.path("control")).serve()
		old, c := p.serving(), p.dial().post("/cgi/echo", 2).send("a")
		response := c.response()
		f.ctl("upgrade")
		p.dial().post("/cgi/echo", 3).send("new").expect(200, "new")
		c.send("b")
		f.finish(response, 200, "ab")
		c.stream.Close()
		testenv.Eventually(t, "the old process has left", func() bool { return !alive(old) })
	})
}

func TestCGINames(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"sub/ok", ".dot", ".git/hook", "../outside"} {
			f.script(name, plainHead+"printf ran")
		}
		f.write("root/bin/data", "text")
		f.tool("install", f.write("source", "no interpreter"), f.path("root/bin/broken")).succeed()
		f.must(os.Symlink("sub/ok", f.path("root/bin/in")))
		f.must(os.Symlink("../outside", f.path("root/bin/out")))
		f.must(syscall.Mkfifo(f.path("root/bin/fifo"), 0o755))
		p := f.gateway("--hidden").serve()
		p.get("/cgi/in", 200, "ran")
		p.get("//cgi/./sub//%6fk", 200, "ran")
		for name, status := range map[string]int{
			"": 403, "sub": 403, "sub/": 403, "data": 403, "data/x": 403, "fifo": 403, "broken": 502,
			"missing": 404, ".dot": 404, "%2egit/hook": 404, "out": 404,
		} {
			p.get("/cgi/"+name, status, fmt.Sprintln(status, http.StatusText(status)))
		}
		p.stderr.await(t, "exec format error")
	})
}

func TestCGISourceIsNeverServed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("program", plainHead+"printf ran # confidential")
		f.must(os.Symlink("bin", f.path("root/folder")))
		f.must(os.Symlink("bin/program", f.path("root/file")))
		p := f.gateway("--mount=/again=" + f.path("root")).serve()
		p.get("/cgi/program", 200, "ran")
		for _, target := range []string{
			"/bin/program", "//bin/./program", "/%62in/progra%6d", "/bin%2fprogram", "/x/../bin/program", "/cgi/../bin/program", "/cgi/%2e%2e/bin/program",
			"http://other/bin/program", "/folder/program", "/file", "/again/bin/program", "/again/file", "/cgi/program/", "/cgi/program?tar",
			"/", "/bin/", "/folder/?json", "/?tar", "/again/?tar", "/bin/?tar", "/folder/?tar", "/cgi/?tar", "/cgi?tar",
		} {
			body, err := io.ReadAll(p.dial().request(target).response().Body)
			f.must(err)
			if strings.Contains(string(body), "confidential") || strings.Contains(string(body), "program") {
				t.Errorf("%s gives the source, or its name", target)
			}
		}
	})
}

func TestCGIInTheSandbox(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("outside", "secret")
		f.must(os.Chmod(filepath.Dir(f.path("state/x")), 0o777))
		f.must(os.Chmod(f.path("root"), 0o777))
		f.script("try", plainHead+`
			id -un
			cat ../../outside || echo unread
			touch ../new || echo unwritten
			cat >$(mktemp) <<-END && echo temporary
			text
			END
			mkdir ../../state/a && echo kept >$TMPDIR/b && mv $TMPDIR/b ../../state/a && cat ../../state/a/b`)
		f.script("perl", `exec perl -MPOSIX -e 'print "Status: 200\n\n", floor(1.5)'`)
		f.script("python3", `exec python3 -c 'import json; print("Status: 200\n\n" + json.dumps(1), end="")'`)
		flags, want := []string{"--cgi-write", f.path("state")}, "\nunread\nunwritten\ntemporary\nkept\n"
		if os.Geteuid() == 0 {
			flags, want = append(flags, "--user=nobody"), "nobody"+want
		}
		p := f.gateway(flags...).serve()
		if strings.Contains(p.stderr.String(), "Landlock is missing") {
			testenv.Missing(t, "Landlock")
		}
		expectParts(t, p.stderr.String(), "--cgi widens it", f.path("state"), "/cgi/")
		expectParts(t, p.dial().request("/cgi/try").programOutput(), want)
		for _, language := range []string{"perl", "python3"} {
			if _, err := os.Stat("/usr/bin/" + language); err == nil {
				p.get("/cgi/"+language, 200, "1")
			}
		}
	})
}

func TestCGILeaksNoDescriptor(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("echo", plainHead+"echo $$; read line")
		p := f.gateway("--admin=127.0.0.1:0", "--access-log", f.path("log"), "--no-sandbox")
		inherited, _ := f.fullPipe()
		p.cmd.ExtraFiles = []*os.File{7: inherited}
		p.serve().stall()

		var pid int
		_, err := fmt.Fscanln(p.dial().post("/cgi/echo", 1).response().Body, &pid)
		f.must(err)
		links, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*")
		if len(links) < 3 {
			t.Fatalf("the program has only %q", links)
		}
		for _, link := range links {
			// The shell holds its script.
			if target, _ := os.Readlink(link); !strings.HasSuffix(target, "/bin/echo") && !strings.Contains(" 0 1 2 ", " "+filepath.Base(link)+" ") {
				t.Errorf("%s is %s", link, target)
			}
		}
	})
}

func TestBadCGISettingsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "epoll")
	f.gateway("--chroot").expectError(1, "--cgi: ", "--chroot")
	f.gateway("--cgi=/x=missing").expectError(1, "--cgi: ", "missing", "name a folder")
	f.gateway("--cgi=/x=.").expectError(1, "--cgi: ", "a folder of their own")
	f.gateway("--mount=/cgi=.").expectError(1, "--cgi: ", "--mount")
	f.gateway().with("TMPDIR="+f.path("root")).expectError(1, "--cgi: ", "would be served", "TMPDIR")
	f.gateway("--cgi-write=missing").expectError(1, "--cgi-write: ", "missing")
	f.ringserve("--cgi-write=.").expectError(1, "--cgi-write: ", "add --cgi")

	temp := f.path(fmt.Sprint("ringserve-cgi-", os.Geteuid()))
	f.gateway("check").start().expectExit(0)
	f.must(os.Symlink("root", temp)) // It fails if the check has made the folder.
	f.gateway().expectError(1, "--cgi: ", "TMPDIR")
}

func TestAProtectedProgramRunsByNoOtherName(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("admin/run", plainHead+"echo ran")
		f.script("open", plainHead+"echo open")
		f.relink("root/bin/alias", "admin/run")
		f.relink("root/bin/other", "open")
		p := f.gateway("--protect=/cgi/admin", "--accounts", f.path("users.db"), "--cgi=/again="+f.path("root/bin")).serve()
		for target, status := range map[string]int{
			"/cgi/admin/run": 401, "/cgi/admin/run/.well-known/acme-challenge/x": 401,
			"/cgi/alias": 403, "/again/admin/run": 403, "/cgi/other": 200, "/again/open": 200,
		} {
			p.get(target, status, "")
		}
	})
}

func TestAStalledChunkedBodyRunsOutOfTime(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("run", plainHead)
		p := f.gateway("--cgi-timeout=100ms", "--idle-timeout=1h").serve()
		p.dial().send("POST /cgi/run HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n").expect(408, "")
	})
}
