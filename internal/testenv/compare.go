package testenv

import (
	"fmt"
	"io"
	"sync"
)

// A Comparison says how a stream differed from the text that was expected.
type Comparison struct {
	want     string
	length   int    // Of the stream.
	matching int    // How many of the stream's first bytes were right.
	excerpt  []byte // The first bytes after those.
}

const excerptLength = 60

var compareBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Compare reads r to its end or its first error. It does not keep the bytes, so a large download
// costs no allocation.
func Compare(r io.Reader, want string) (*Comparison, error) {
	buffer := compareBuffers.Get().(*[128 << 10]byte)
	defer compareBuffers.Put(buffer)
	c := &Comparison{want: want}
	for {
		n, err := r.Read(buffer[:])
		c.add(buffer[:n])
		if err == io.EOF {
			return c, nil
		} else if err != nil {
			return c, err
		}
	}
}

func (c *Comparison) add(piece []byte) {
	same := 0
	if c.IsPrefix() {
		same = commonPrefix(piece, c.want[c.matching:])
	}
	c.length += len(piece)
	c.matching += same
	wrong := piece[same:]
	c.excerpt = append(c.excerpt, wrong[:min(len(wrong), excerptLength-len(c.excerpt))]...)
}

func commonPrefix(a []byte, b string) int {
	n := min(len(a), len(b))
	if string(a[:n]) == b[:n] {
		return n
	}
	n = 0
	for a[n] == b[n] {
		n++
	}
	return n
}

// IsPrefix reports whether every byte that came was right.
func (c *Comparison) IsPrefix() bool { return c.matching == c.length }

// Equal reports whether the stream was exactly the expected text.
func (c *Comparison) Equal() bool { return c.IsPrefix() && c.length == len(c.want) }

func (c *Comparison) String() string {
	return fmt.Sprintf("%d bytes, want %d; from byte %d it is %q, want %.*q",
		c.length, len(c.want), c.matching, c.excerpt, excerptLength, c.want[c.matching:])
}
