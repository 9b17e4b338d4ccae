package conn_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"sync/atomic"
	"syscall"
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

func TestAWaitForECHKeysHoldsUpNoOtherHandshake(t *testing.T) {
	eachSecureServer(t, false, func(t *testing.T, k *kernelFixture) {
		var calls atomic.Int32
		entered, release := make(chan bool, 1), make(chan struct{})
		k.Server.GetEncryptedClientHelloKeys = func(hello *tls.ClientHelloInfo) ([]tls.EncryptedClientHelloKey, error) {
			if calls.Add(1) == 1 {
				entered <- true
				select {
				case <-release:
				case <-hello.Context().Done():
				}
			}
			return nil, nil
		}
		k.config.HandshakeTimeout = time.Hour
		k.run() // With one loop, one handshake computes at a time.
		first := k.startHandshake()
		receive(t, "the callback", entered)
		k.connect().fetch(0, 10)
		close(release)
		must(t, receive(t, "the first handshake", first))
	})
}

// A step of a handshake runs in a lane, as a sendfile may, and its callback can keep it there.
func TestAResetDuringAnOperationInALaneIsNoCleanEnd(t *testing.T) {
	const laneWait = 500 * time.Millisecond // As Abort's comment states.
	eachSecureServer(t, false, func(t *testing.T, k *kernelFixture) {
		k.config.HandshakeTimeout, k.config.IdleTimeout = time.Hour, time.Hour
		entered := make(chan bool, 1)
		k.Server.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			entered <- true
			<-hello.Context().Done()
			return nil, context.Cause(hello.Context())
		}
		k.run()
		result := k.startHandshake()
		receive(t, "the callback", entered)
		stopped := time.Now()
		k.stop()
		err := receive(t, "the handshake's end", result)
		if took := time.Since(stopped); errors.Is(err, io.EOF) && took >= laneWait {
			t.Skipf("the machine took %v to end the operation, and only one within %v gives a reset", took, laneWait)
		}
		if !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("the stream ended with %v, want a reset", err)
		}
	})
}
