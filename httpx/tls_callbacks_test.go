package httpx_test

import (
	"crypto/tls"
	"fmt"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

// startWithCallback gets each certificate through GetCertificate, which first calls hook.
func (f *fixture) startWithCallback(hook func(*tls.ClientHelloInfo)) {
	certificate := f.cert.Server.Certificates[0]
	f.cert.Server = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		hook(hello)
		return &certificate, nil
	}}
	f.start(httpx.Config{})
}

func TestTLSCallbacksSeeBothAddresses(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		seen := make(chan string, 1)
		f.startWithCallback(func(hello *tls.ClientHelloInfo) { seen <- fmt.Sprint(hello.Conn.LocalAddr(), hello.Conn.RemoteAddr()) })
		c := f.dial()
		c.expectUsable()
		if got, want := <-seen, fmt.Sprint(c.tcp.RemoteAddr(), c.tcp.LocalAddr()); got != want {
			t.Errorf("the callback saw %s, want %s", got, want)
		}
	})
}

func TestATLSCallbackThatPanicsEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		panics := make(chan bool, 2)
		panics <- true
		panics <- false
		f.startWithCallback(func(*tls.ClientHelloInfo) {
			if <-panics {
				panic("no certificate today")
			}
		})
		if _, err := f.dial().in.ReadByte(); err == nil {
			t.Error("the handshake succeeded")
		}
		f.errorLog.awaitLine(t, "no certificate today")
		f.expectTen("/ten")
	})
}

func TestSlowTLSCallbacksHoldUpNoOtherHandshake(t *testing.T) {
	t.Parallel()
	for _, callback := range []string{"GetCertificate", "GetConfigForClient", "VerifyConnection", "nested"} {
		t.Run(callback, func(t *testing.T) {
			t.Parallel()
			eachTLS(t, func(t *testing.T, f *fixture) {
				const slow = 8
				tickets, entered, release := make(chan bool, slow), make(chan bool, slow), make(chan struct{})
				block := func() {
					select {
					case tickets <- true:
						entered <- true
						<-release
					default:
					}
				}
				certificate := f.cert.Server.Certificates[0]
				get := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { block(); return &certificate, nil }
				switch callback {
				case "GetCertificate":
					f.cert.Server = &tls.Config{GetCertificate: get}
				case "GetConfigForClient":
					f.cert.Server.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { block(); return nil, nil }
				case "VerifyConnection":
					f.cert.Server.VerifyConnection = func(tls.ConnectionState) error { block(); return nil }
				case "nested":
					f.cert.Server.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return &tls.Config{GetCertificate: get}, nil }
				}
				f.start(httpx.Config{})
				var waiting []*client
				for range slow {
					waiting = append(waiting, f.dial())
					await(t, "the callback runs", entered)
				}
				f.expectTen("/ten")
				close(release)
				for _, c := range waiting {
					c.expectUsable()
				}
			})
		})
	}
}

func TestATLSCallbackIsCancelledWithItsConnection(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		events := make(chan bool, 2)
		f.startWithCallback(func(hello *tls.ClientHelloInfo) {
			events <- true
			<-hello.Context().Done()
			events <- true
		})
		c := f.dial()
		await(t, "the callback runs", events)
		c.reset()
		await(t, "its context ends", events)
	})
}

func TestSessionsResumeWithCallbacks(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(t *testing.T, f *fixture) {
		f.cert.Client.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		f.startWithCallback(func(*tls.ClientHelloInfo) {})
		resumes := func() bool {
			c := f.dial()
			c.expectUsable()
			return c.stream.(*backgroundTLS).ConnectionState().DidResume
		}
		if resumes() || !resumes() {
			t.Error("want the second connection resumed, and not the first")
		}
		f.cert.Server.SetSessionTicketKeys([][32]byte{{1}})
		if resumes() || !resumes() {
			t.Error("want only a ticket under the new key to resume")
		}
	})
}
