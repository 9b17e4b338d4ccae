// Package content defines the bytes of the lab's files as a function of name and
// offset, so that any piece of a response can be checked without the file.
package content

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
)

// A Seed stands for one endless, incompressible stream of bytes.
type Seed uint64

// Of returns the seed of the file at a URL path.
func Of(path string) Seed {
	h := fnv.New64a()
	h.Write([]byte(path))
	return Seed(h.Sum64())
}

func (s Seed) word(index int64) uint64 {
	x := (uint64(s) + uint64(index)) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

// Fill sets p to the stream's bytes from offset on.
func (s Seed) Fill(p []byte, offset int64) {
	for len(p) > 0 {
		word, n := s.word(offset/8), 8
		if offset%8 == 0 && len(p) >= 8 {
			binary.LittleEndian.PutUint64(p, word)
		} else {
			p[0], n = byte(word>>(offset%8*8)), 1
		}
		p, offset = p[n:], offset+int64(n)
	}
}

// Matches reports whether p is the stream's bytes from offset on.
func (s Seed) Matches(p []byte, offset int64) bool {
	var want [512]byte
	for len(p) > 0 {
		n := min(len(p), len(want))
		s.Fill(want[:n], offset)
		if !bytes.Equal(p[:n], want[:n]) {
			return false
		}
		p, offset = p[n:], offset+int64(n)
	}
	return true
}
