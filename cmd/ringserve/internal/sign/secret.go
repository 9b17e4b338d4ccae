package sign

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/internal/signing"
)

const maxSecret = 4 << 10

// ReadSecret ignores what editors add to a file: a byte order mark, and line ends at its end.
func ReadSecret(path string) (signing.Secret, error) {
	text, err := cli.ReadAll(path, maxSecret)
	text = bytes.TrimRight(bytes.TrimPrefix(text, []byte("\uFEFF")), "\r\n")
	if err == nil && len(text) < signing.MinSecret {
		err = fmt.Errorf("it has %d bytes, and needs %d", len(text), signing.MinSecret)
	}
	if err != nil {
		return nil, fmt.Errorf("--secret-file: cannot use %s: %w; make one with (umask 077; head -c 32 /dev/urandom | base64 > FILE)", path, cli.Cause(err))
	}
	return text, nil
}

// Warning is empty unless the secret is text that begins or ends with a blank. The blank
// stays part of the secret, so that the links already made with it still verify.
func Warning(s signing.Secret) string {
	trimmed := bytes.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	if len(trimmed) == len(s) || !utf8.Valid(s) {
		return ""
	}
	side := "ends"
	if bytes.HasSuffix(s, trimmed) {
		side = "begins"
	}
	return "--secret-file: the secret " + side + " with a blank, which counts as part of it, so a copy without the blank signs differently; " +
		"removing it ends the links made so far"
}
