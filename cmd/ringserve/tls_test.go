package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// issue writes NAME.crt and NAME.key, and returns the flags for them.
func (f *fixture) issue(name string) (*testenv.Certificate, []string) {
	c := testenv.NewCertificate(f.t, name)
	return c, []string{"--tls-cert", f.write(name+".crt", c.CertPEM), "--tls-key", f.write(name+".key", c.KeyPEM)}
}

func (f *fixture) serveTLS(args ...string) *process {
	return f.ringserve(append(args, "--listen-tls=127.0.0.1:0")...).serve()
}

// handshake returns a connection only if the server's certificate is the one that config trusts.
func (p *process) handshake(config *tls.Config) (*client, error) {
	c := p.dial()
	_ = c.stream.SetDeadline(time.Now().Add(waitTimeout))
	session := tls.Client(c.stream, config)
	c.stream = session
	return c, session.Handshake()
}

func (p *process) expectCertificate(want *testenv.Certificate) *client {
	p.t.Helper()
	c, err := p.handshake(want.Client)
	p.must(err)
	return c
}

func TestCertificatesAreChosenByName(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		a, flagsA := f.issue("a.test")
		b, flagsB := f.issue("b.test")
		p := f.serveTLS(append(flagsA, flagsB...)...)
		expectParts(t, p.stderr.String(), "https://127.0.0.1:")
		expectNoParts(t, p.stderr.String(), "http://")
		p.expectCertificate(b).request("/ten").expect(200, ten)

		a.Client.ServerName, a.Client.NextProtos = "127.0.0.1", []string{"h2", "http/1.1"} // An address sends no name.
		if got := p.expectCertificate(a).stream.(*tls.Conn).ConnectionState().NegotiatedProtocol; got != "h2" {
			t.Errorf("ALPN gave %q", got)
		}
	})
}

func TestCertificateFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	c := testenv.NewCertificate(t, "a.test")
	for _, text := range []string{
		c.CertPEM + c.KeyPEM, c.KeyPEM + "\n\nsubject=a.test\n" + c.CertPEM,
		"\uFEFF" + strings.ReplaceAll(c.CertPEM+c.KeyPEM, "\n", "\r\n"),
	} {
		f.serveTLS("--tls-cert", f.write("both.pem", text)).expectCertificate(c)
	}
}

func TestRenewal(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		old, flags := f.issue("a.test")
		p := f.serveTLS(flags...)
		connected := p.expectCertificate(old)

		f.write("a.test.crt", "damaged")
		p.signal(syscall.SIGHUP)
		p.stderr.await(t, "keeping the old certificate")
		expectParts(t, p.stderr.String(), f.path("a.test.crt"))
		p.expectCertificate(old)

		renewed, _ := f.issue("a.test")
		testenv.Eventually(t, "the new certificate is used, with no signal", func() bool {
			c, err := p.handshake(renewed.Client)
			c.stream.Close()
			return err == nil
		})
		connected.request("/ten").expect(200, ten)
	})
}

func TestBadTLSSettingsAreNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	_, a := f.issue("a")
	_, b := f.issue("b")
	const listen = "--listen-tls=127.0.0.1:0"
	f.ringserve(listen, a[0], a[1], b[2], b[3]).expectError(1, a[1], b[3], "does not match")
	f.ringserve(listen, a[0], a[1], a[2], "missing.key").expectError(1, "--tls-key", "missing.key")
	f.ringserve(listen, a[0], a[1], b[0], b[1], a[2], a[3]).expectError(1, "--tls-key", "each")
	f.ringserve(listen).expectError(1, "--tls-cert")
	f.ringserve(a...).expectError(1, "--listen-tls")
	f.ringserve("--redirect-https").expectError(1, "--listen-tls")
	f.must(os.Chmod(a[3], 0))
	f.ringserve(append(a, listen)...).unprivileged().expectError(1, a[3], "permission denied")
}

func TestRealClientsOverTLS(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		f.evict("root/big")
		_, flags := f.issue("a.test")
		p := f.serveTLS(append(flags, "--listen=127.0.0.1:0", "--redirect-https")...)
		url, authority := p.url("/big"), flags[1]
		f.write("out/curl", noise()[:1_000_001])
		f.tool("curl", "-q", "-fsSL", "--cacert", authority, "-C", "-", "-o", "curl", url).succeed()
		f.tool("curl", "-q", "-fsSL", "--cacert", authority, "--tls-max", "1.2", "--http1.1", "-o", "old", url).succeed()
		f.tool("wget", "--no-config", "-q", "--ca-certificate", authority, "-O", "wget", url).succeed()
		f.tool("aria2c", "--no-conf", "-q", "-x4", "-s4", "-k1M", "--ca-certificate", authority, "-o", "aria2", url).succeed()
		for _, name := range []string{"curl", "old", "wget", "aria2"} {
			f.expectFile("out/"+name, noise())
		}
	})
}

func TestKeyUpdateInMidDownload(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		big := strings.Repeat(noise(), 5) // More than sockets hold.
		f.write("root/big", big)
		_, flags := f.issue("a.test")
		p := f.serveTLS(flags...)
		openssl := f.tool("openssl", "s_client", "-brief", "-tls1_3", "-msg", "-msgfile", "messages", "-connect", p.address)
		output, into, err := os.Pipe()
		f.must(err)
		defer output.Close()
		input, err := openssl.cmd.StdinPipe()
		f.must(err)
		openssl.cmd.Stdout = into
		openssl.start()
		into.Close()

		fmt.Fprint(input, "GET /big HTTP/1.0\r\n\r\n")
		var got strings.Builder
		for range 15 { // crypto/tls allows 16 between requests.
			_, err = io.CopyN(&got, output, 2<<20)
			f.must(err)
			fmt.Fprint(input, "K\n") // Update the keys, and ask the server to.
		}
		_, err = io.Copy(&got, output)
		f.must(err)
		openssl.expectExit(0)

		if _, body, _ := strings.Cut(got.String(), "\r\n\r\n"); body != big {
			t.Errorf("got %d bytes, which are not the file", len(body))
		}
		expectParts(t, f.read("out/messages"), "<<< TLS 1.3, Handshake [length 0005], KeyUpdate", "<<< TLS 1.3, Alert [length 0002], warning close_notify")
	})
}

func TestAFloodOfHandshakesStopsNoDownload(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		c, flags := f.issue("a.test")
		p := f.serveTLS(append(flags, "--head-timeout=1h")...)
		download := p.expectCertificate(c)
		for range 1000 {
			p.dial().send("\x16\x03\x01\x02\x00\x01")
		}
		var flood sync.WaitGroup
		for range 16 {
			flood.Go(func() {
				for range 25 {
					session, err := tls.Dial("tcp", p.address, c.Client)
					if err != nil {
						t.Error(err)
						return
					}
					session.Close()
				}
			})
		}
		download.request("/big").expect(200, noise())
		flood.Wait()
	})
}

func TestEchoOverTLS(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		c, flags := f.issue("a.test")
		p := f.serveTLS(append([]string{"socket", "echo"}, flags...)...)
		client := p.expectCertificate(c)
		go func() {
			_, _ = io.WriteString(client.stream, noise()) // What is missing shows below.
			_ = client.stream.(*tls.Conn).CloseWrite()
		}()
		if got, err := io.ReadAll(client.in); string(got) != noise() || err != nil {
			t.Errorf("got %d bytes, and %v", len(got), err)
		}
	})
}
