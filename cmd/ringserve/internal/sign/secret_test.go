package sign

import (
	"os"
	"path/filepath"
	"testing"
)

const secret = "0123456789abcdef0123456789abcdef"

func TestEditorsDoNotChangeASecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for text, want := range map[string]string{
		secret: secret, secret + "\n": secret, "\uFEFF" + secret + "\r\n": secret,
		secret[1:] + "\n": "", "": "",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadSecret(path); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, error %v", text, got, err)
		}
	}
}
