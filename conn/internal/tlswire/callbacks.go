package tlswire

import (
	"crypto/tls"
	"crypto/x509"
)

// CPUs is a semaphore that limits how many handshakes compute at once, so that a flood of them leaves
// half of the machine to the loops. A handshake releases it while it waits for its client, and while
// it is in one of the program's callbacks, which may block.
type CPUs chan struct{}

// acquireCPU returns false if the connection ends before the semaphore is acquired.
func (h *handshake) acquireCPU() bool {
	select {
	case h.cpus <- struct{}{}:
		h.hasCPU = true
	case <-h.ctx.Done():
	}
	return h.hasCPU
}

func (h *handshake) releaseCPU() {
	if h.hasCPU {
		h.hasCPU = false
		<-h.cpus
	}
}

// callBack runs one of the program's callbacks, and releases the CPUs semaphore meanwhile.
func callBack[T any](h *handshake, callback func() (T, error)) (T, error) {
	h.releaseCPU()
	result, err := callback()
	if err == nil && !h.acquireCPU() {
		err = h.ctx.Err()
	}
	return result, err
}

func callVerifier(h *handshake, verify func() error) error {
	_, err := callBack(h, func() (struct{}, error) { return struct{}{}, verify() })
	return err
}

// wrapHelloCallback makes a callback, which may be nil, run through callBack.
func wrapHelloCallback[T any](callback func(*tls.ClientHelloInfo) (T, error)) func(*tls.ClientHelloInfo) (T, error) {
	if callback == nil {
		return nil
	}
	return func(hello *tls.ClientHelloInfo) (T, error) {
		return callBack(hello.Conn.(*wire).handshake, func() (T, error) { return callback(hello) })
	}
}

// withBlockingCallbacks returns a config that acts as the given one, but runs its callbacks through callBack.
func withBlockingCallbacks(config *tls.Config) *tls.Config {
	outer := config.Clone()
	// If the client encrypts its hello, crypto/tls calls this before GetConfigForClient.
	outer.GetEncryptedClientHelloKeys = wrapHelloCallback(config.GetEncryptedClientHelloKeys)
	outer.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		h := hello.Conn.(*wire).handshake
		if config.GetConfigForClient != nil {
			chosen, err := callBack(h, func() (*tls.Config, error) { return config.GetConfigForClient(hello) })
			if err != nil {
				return nil, err
			}
			if chosen != nil {
				return h.wrapCallbacks(chosen), nil
			}
		}
		return h.wrapCallbacks(config), nil
	}
	return outer
}

// wrapCallbacks returns a copy of config for this handshake, or config itself if it needs no change.
func (h *handshake) wrapCallbacks(config *tls.Config) *tls.Config {
	if config.GetCertificate == nil && config.VerifyPeerCertificate == nil && config.VerifyConnection == nil &&
		config.WrapSession == nil && config.UnwrapSession == nil && config.GetEncryptedClientHelloKeys == nil && h.keyLog == nil {
		return config
	}
	own := config.Clone()
	if h.keyLog != nil {
		h.keyLog.program, own.KeyLogWriter = config.KeyLogWriter, h.keyLog
	}
	own.GetCertificate = wrapHelloCallback(config.GetCertificate)
	own.GetEncryptedClientHelloKeys = wrapHelloCallback(config.GetEncryptedClientHelloKeys)
	if verify := config.VerifyPeerCertificate; verify != nil {
		own.VerifyPeerCertificate = func(raw [][]byte, chains [][]*x509.Certificate) error {
			return callVerifier(h, func() error { return verify(raw, chains) })
		}
	}
	if verify := config.VerifyConnection; verify != nil {
		own.VerifyConnection = func(state tls.ConnectionState) error {
			return callVerifier(h, func() error { return verify(state) })
		}
	}
	if wrap := config.WrapSession; wrap != nil {
		own.WrapSession = func(state tls.ConnectionState, session *tls.SessionState) ([]byte, error) {
			return callBack(h, func() ([]byte, error) { return wrap(state, session) })
		}
	}
	if unwrap := config.UnwrapSession; unwrap != nil {
		own.UnwrapSession = func(ticket []byte, state tls.ConnectionState) (*tls.SessionState, error) {
			return callBack(h, func() (*tls.SessionState, error) { return unwrap(ticket, state) })
		}
	}
	return own
}
