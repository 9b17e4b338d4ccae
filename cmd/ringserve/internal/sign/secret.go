package sign

import (
	"bytes"
	"fmt"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

const (
	minSecret = 32
	maxSecret = 4 << 10
)

// A Secret signs links.
type Secret []byte

// ReadSecret ignores what editors add to a file: a byte order mark, and line ends at its end.
func ReadSecret(path string) (Secret, error) {
	text, err := cli.ReadAll(path, maxSecret)
	if text = bytes.TrimRight(bytes.TrimPrefix(text, []byte("\uFEFF")), "\r\n"); err == nil && len(text) < minSecret {
		err = fmt.Errorf("it has %d bytes, and needs %d", len(text), minSecret)
	}
	if err != nil {
		return nil, fmt.Errorf("--secret-file: cannot use %s: %w; make one with (umask 077; head -c 32 /dev/urandom | base64 > FILE)", path, cli.Cause(err))
	}
	return text, nil
}
