package main

import (
	"fmt"
	"testing"
)

func TestSignInBehindAProxy(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		dsn := f.path("users.db")
		behind := f.protecting("--accounts", dsn, "--trusted-proxy=127.0.0.1").serve()
		direct := f.protecting("--accounts", dsn, "--trusted-proxy=127.0.0.2").serve()
		// Signing out has the same check of the origin as signing in, and takes no hash. The Host is "test".
		for _, c := range []struct {
			origin, forwarded string
			behind, direct    int
		}{
			{"http://test:8080", "test:8080", 303, 403},
			{"https://files.example", "Files.Example:443, inner", 303, 403},
			{"http://files.example", "files.example", 303, 403},
			{"http://test:8080", "test", 403, 403},
			{"http://test:8081", "test:8080", 403, 403},
			{"http://test", "test:8080", 403, 303},
			{"http://test", "test:443", 403, 303},
			{"null", "test:8080", 403, 403},
		} {
			fields := []string{"Origin: " + c.origin, "X-Forwarded-Host: " + c.forwarded, "X-Forwarded-For: 192.0.2.1"}
			behind.postForm("logout", "", c.behind, fields...)
			direct.postForm("logout", "", c.direct, fields...)
		}
		f.withAda("users.db")
		behind.postForm("login", loginForm("ada", adaPassword), 303, "Origin: http://test:8080", "X-Forwarded-Host: test:8080")
		for forwarded, status := range map[string]int{"test:8080": 405, "test:8081": 403} {
			head := "POST /private/file HTTP/1.1\r\nHost: test\r\nOrigin: http://test:8080\r\nX-Forwarded-Host: " + forwarded
			behind.dial().send(head+"\r\n"+basic("ada", adaPassword)+"\r\n\r\n").expect(status, "")
		}
	})
}

func TestRegisteringTwiceSignsIn(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.protecting("--accounts", f.path("users.db"), "--open-registration").serve()
		p.postForm("register", loginForm(" Bob\u00a0", "long enough"), 303)
		expectParts(t, p.postForm("register", loginForm("bob", "long enough"), 303).Get("Set-Cookie"), "ringserve_session=")
		p.postForm("register", loginForm("bob", "another password"), 409)
		p.fetchPrivate(200, basic("bob ", "long enough"))
	})
}

func TestWaitingForAHashIsNotIdleness(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		dsn := f.withAda("users.db")
		p := f.protecting("--accounts", dsn, "--idle-timeout=1s").serve()
		unlock := f.lockDatabase(dsn, "EXCLUSIVE") // The wait for it stands for a queue of hashes, and costs no CPU.
		form := loginForm("ada", adaPassword)
		waiting := map[*client]int{
			p.dial().request("/private/file", basic("ada", adaPassword)): 200,
			p.dial().request("/", basic("ada", adaPassword)):             200,
			p.dial().send(fmt.Sprint("POST /.ringserve/login HTTP/1.1\r\nHost: test\r\nContent-Type: application/x-www-form-urlencoded\r\n",
				"Content-Length: ", len(form), "\r\n\r\n", form)): 303,
		}
		idle := p.dial()
		idle.request("/ten").expect(200, ten)
		idle.expectEnd()
		unlock()
		for c, status := range waiting {
			// On a slow machine the database's own timeout can pass first, which is an answer too.
			if got := c.response().StatusCode; got != status && got != 503 {
				t.Errorf("got %d, want %d", got, status)
			}
		}
	})
}
