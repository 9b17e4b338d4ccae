package tlswire

import (
	"bytes"
	"crypto/tls"
	"encoding/hex"
	"io"

	"github.com/ringserve/ringserve/conn/internal/ktls"
)

// A keyLog is one handshake's KeyLogWriter, which is the only way to learn the sending key from crypto/tls.
type keyLog struct {
	program io.Writer // The program's own KeyLogWriter, or nil.
	secret  []byte    // Only TLS 1.3 has one.
	output  []byte    // All that the handshake has written.
	key     *ktls.Key
	err     error // Why no key came of the secret.
}

// Write takes one line: a label, the client's random bytes and a secret.
func (k *keyLog) Write(line []byte) (_ int, err error) {
	if fields := bytes.Fields(line); len(fields) == 3 && string(fields[0]) == "SERVER_TRAFFIC_SECRET_0" {
		k.secret, err = hex.AppendDecode(nil, fields[2])
	}
	if err == nil && k.program != nil {
		return k.program.Write(line)
	}
	return len(line), err
}

// noteOutput is told of all that the handshake writes.
func (k *keyLog) noteOutput(records []byte) {
	if k != nil {
		k.output = append(k.output, records...)
	}
}

// deriveKey is called when the handshake has succeeded.
func (k *keyLog) deriveKey(conn *tls.Conn) {
	if k != nil && k.secret != nil {
		k.key, k.err = ktls.NewKey(conn.ConnectionState().CipherSuite, k.secret, k.output)
		clear(k.secret)
	}
}

func (k *keyLog) erase() {
	if k != nil {
		clear(k.secret)
		k.key.Erase()
	}
}

// TakeKey returns the sending key as the handshake left it, which the caller must erase. It is called
// just before Establish. The key is nil unless the Server exports keys and the session is of TLS 1.3.
func (s *Session) TakeKey() (*ktls.Key, error) {
	if k := s.wire.handshake.keyLog; k != nil {
		return k.key, k.err
	}
	return nil, nil
}
