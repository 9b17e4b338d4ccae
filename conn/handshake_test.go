package conn_test

import (
	"context"
	"crypto/tls"
	"testing"
	"time"
)

// startHandshake begins a client's handshake, and returns a channel for its result.
func (k *kernelFixture) startHandshake() <-chan error {
	secure, result := tls.Client(k.dial(), k.Client), make(chan error, 1)
	go func() { result <- secure.Handshake() }()
	return result
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(waitTimeout):
		t.Fatalf("timed out waiting for %s", what)
	}
	return value
}

func TestHandshakeTimeoutEndsACallbackThatWaits(t *testing.T) {
	eachSecureServer(t, false, func(t *testing.T, k *kernelFixture) {
		k.config.HandshakeTimeout, k.config.IdleTimeout = 100*time.Millisecond, time.Hour
		k.Server.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			<-hello.Context().Done()
			return nil, context.Cause(hello.Context())
		}
		k.run()
		if receive(t, "the handshake's end", k.startHandshake()) == nil {
			t.Error("the handshake succeeded")
		}
	})
}
