package main

import (
	"crypto/tls"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestACutChainIsNeverUsed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		issuer := testenv.NewCertificate(t, "issuer.test").CertPEM
		old, renewed := testenv.NewCertificate(t, "a.test"), testenv.NewCertificate(t, "a.test")
		path := f.write("chain.pem", old.KeyPEM+old.CertPEM+issuer)
		p := f.serveTLS("--tls-cert", path)

		whole := renewed.KeyPEM + renewed.CertPEM + issuer
		f.replace("chain.pem", whole[:len(whole)-len(issuer)/2], 0o644)
		p.signal(syscall.SIGHUP)
		p.stderr.await(t, "keeping the old certificate")
		p.expectCertificate(old)
		for _, command := range []string{"check", "serve"} {
			f.ringserve(command, "--listen-tls=127.0.0.1:0", "--tls-cert", path).expectError(exitFailure, "--tls-cert", path, "cut short")
		}

		f.replace("chain.pem", whole, 0o644)
		p.signal(syscall.SIGHUP)
		p.stderr.await(t, "renewed a certificate")
		if sent := p.expectCertificate(renewed).stream.(*tls.Conn).ConnectionState().PeerCertificates; len(sent) != 2 {
			t.Errorf("the server sent %d certificates, want 2", len(sent))
		}
	})
}

func TestATLSClientMayOfferOnlyHTTP10(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		certificate, flags := f.issue("a.test")
		p := f.serveTLS(flags...)
		for offer, want := range map[string]string{"http/1.0": "http/1.0", "http/1.0 http/1.1": "http/1.1"} {
			certificate.Client.NextProtos = strings.Fields(offer)
			c := p.expectCertificate(certificate)
			if got := c.stream.(*tls.Conn).ConnectionState().NegotiatedProtocol; got != want {
				t.Errorf("an offer of %s gave %q, want %s", offer, got, want)
			}
			c.send("GET /ten HTTP/1.0\r\n\r\n").expect(200, ten)
		}
	})
}
