// Package ktls gives the sending half of a TLS 1.3 connection to Linux, which then encrypts whatever is
// written to the socket. The handshake and the receiving half stay with the caller.
package ktls

import (
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"math"
	"slices"
)

const (
	headerSize        = 5
	nonceSize         = 12
	sequenceSize      = 8
	messageHeaderSize = 4

	alertRecord, encryptedRecord = 21, 23

	// recordOverhead is what every suite adds to a record: a header, the content's type and a tag.
	recordOverhead = headerSize + 1 + 16

	// gcmLimit is how many bytes one AES-GCM key may protect. It is just under the 2^24.5 full records
	// of RFC 8446, section 5.5.
	gcmLimit = 360 << 30
)

// A suite describes a cipher suite of TLS 1.3.
type suite struct {
	kernelCipher uint16 // TLS_CIPHER_* in linux/tls.h.
	keySize      int
	saltSize     int // How many of the IV's first bytes the kernel takes in a field of their own.
	limit        int64
	hash         func() hash.Hash
}

var suites = map[uint16]*suite{
	tls.TLS_AES_128_GCM_SHA256:       {51, 16, 4, gcmLimit, sha256.New},
	tls.TLS_AES_256_GCM_SHA384:       {52, 32, 4, gcmLimit, sha512.New384},
	tls.TLS_CHACHA20_POLY1305_SHA256: {54, 32, 0, math.MaxInt64, sha256.New},
}

// expand is HKDF-Expand-Label with an empty context (RFC 8446, section 7.1).
func (s *suite) expand(secret []byte, label string, size int) ([]byte, error) {
	label = "tls13 " + label
	info := slices.Concat([]byte{0, byte(size), byte(len(label))}, []byte(label), []byte{0})
	return hkdf.Expand(s.hash, secret, string(info), size)
}

// A Key is a sending key, and the number of the next record.
type Key struct {
	suite   *suite
	key, iv []byte
	next    uint64
}

// NewKey derives a key from a traffic secret, which it does not keep. The output is all that the server
// wrote in the handshake.
func NewKey(cipherSuite uint16, secret, output []byte) (_ *Key, err error) {
	k := &Key{suite: suites[cipherSuite]}
	if k.suite == nil {
		return nil, fmt.Errorf("the kernel has no %s", tls.CipherSuiteName(cipherSuite))
	}
	k.key, err = k.suite.expand(secret, "key", k.suite.keySize)
	if err == nil {
		k.iv, err = k.suite.expand(secret, "iv", nonceSize)
	}
	if err == nil {
		k.next, err = countAfterFinished(output, k.suite.hash().Size())
	}
	if err != nil {
		k.Erase()
		return nil, err
	}
	return k, nil
}

// countAfterFinished counts the records that follow the Finished message. They are session tickets, and
// are sealed with the application key. crypto/tls gives each message records of its own and does not pad
// them, so Finished is known by its size. A wrong count could use a nonce twice, so any doubt is an error.
func countAfterFinished(output []byte, hashSize int) (count uint64, err error) {
	matches := 0
	for len(output) >= headerSize {
		size := headerSize + int(binary.BigEndian.Uint16(output[3:]))
		if size > len(output) {
			break
		}
		count++
		if output[0] == encryptedRecord && size == recordOverhead+messageHeaderSize+hashSize {
			matches, count = matches+1, 0
		}
		output = output[size:]
	}
	if matches != 1 || len(output) > 0 {
		return 0, errors.New("cannot tell which records of the handshake are session tickets")
	}
	return count, nil
}

// Erase overwrites the key, which may be nil.
func (k *Key) Erase() {
	if k != nil {
		clear(k.key)
		clear(k.iv)
	}
}

// cryptoInfo returns the key as a struct tls12_crypto_info_* of linux/tls.h.
func (k *Key) cryptoInfo() []byte {
	head := binary.NativeEndian.AppendUint16(nil, tls.VersionTLS13)
	head = binary.NativeEndian.AppendUint16(head, k.suite.kernelCipher)
	salt, iv := k.iv[:k.suite.saltSize], k.iv[k.suite.saltSize:]
	return slices.Concat(head, iv, k.key, salt, binary.BigEndian.AppendUint64(nil, k.next))
}
