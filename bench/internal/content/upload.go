package content

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// patternSize is a prime, so a block that is stored at a wrong offset does not match by its alignment.
const patternSize = 1<<24 - 3

// Pattern returns the incompressible bytes that every upload repeats. Computing each byte as it is sent
// would make the load generator the limit. The caller must not change them.
var Pattern = sync.OnceValue(func() []byte {
	pattern := make([]byte, patternSize)
	Of("upload").Fill(pattern, 0)
	return pattern
})

// InPattern returns the part of Pattern with which an upload goes on at an offset. It has at most limit
// bytes. Each seed's upload starts at a place of its own.
func (s Seed) InPattern(offset, limit int64) (start, length int64) {
	start = (int64(s%patternSize) + offset) % patternSize
	return start, min(limit, patternSize-start)
}

// CheckUpload reads all of stored, and says how it differs from the seed's upload of a size.
func (s Seed) CheckUpload(stored io.Reader, size int64) error {
	buf := make([]byte, 256<<10)
	for offset := int64(0); offset < size; {
		start, length := s.InPattern(offset, min(size-offset, int64(len(buf))))
		if n, err := io.ReadFull(stored, buf[:length]); err != nil {
			return fmt.Errorf("only %d of %d bytes can be read: %w", offset+int64(n), size, err)
		}
		if !bytes.Equal(buf[:length], Pattern()[start:start+length]) {
			return fmt.Errorf("it differs from what was sent, between bytes %d and %d", offset, offset+length)
		}
		offset += length
	}
	if n, _ := stored.Read(buf); n > 0 {
		return errors.New("it is longer than what was sent")
	}
	return nil
}
