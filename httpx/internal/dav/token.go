package dav

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// A token is a UUID of version 8 (RFC 9562) that describes its lock, so that a later process can take the lock again.
// It is no secret and proves nothing, since a lock is bound to its user. Later releases must read these bytes:
//
//	0-3   the table that made it
//	4-5   random
//	6     0x81: the UUID's version, and that of this layout
//	7     flagShared and flagDeep
//	8     the UUID's variant, and random bits
//	9-11  random
//	12-15 the start of the SHA-256 of the lock's place
type token [16]byte

const (
	tokenScheme  = "opaquelocktoken:"
	tokenVersion = 0x81

	flagShared = 1
	flagDeep   = 2
)

type tableID [4]byte

func newToken(table tableID, l *Lock) string {
	var t token
	_, _ = rand.Read(t[:]) // It never fails.
	copy(t[:], table[:])
	copy(t[12:], hashPlace(l.Place))
	t[6], t[7], t[8] = tokenVersion, 0, t[8]&0x3f|0x80
	if l.Shared {
		t[7] |= flagShared
	}
	if l.Deep {
		t[7] |= flagDeep
	}
	return t.String()
}

func (t token) String() string {
	return fmt.Sprintf("%s%x-%x-%x-%x-%x", tokenScheme, t[:4], t[4:6], t[6:8], t[8:10], t[10:])
}

func parseToken(text string) (t token, ok bool) {
	decoded, _ := hex.DecodeString(strings.ReplaceAll(strings.TrimPrefix(text, tokenScheme), "-", ""))
	copy(t[:], decoded)
	return t, t[6] == tokenVersion && t.String() == text
}

func (t token) isFor(place string) bool { return bytes.Equal(t[12:], hashPlace(place)) }

func hashPlace(place string) []byte {
	sum := sha256.Sum256([]byte(place))
	return sum[:4]
}
