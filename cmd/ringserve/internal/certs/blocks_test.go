package certs

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// newChain returns a certificate, its issuer's and its key, as PEM.
func newChain(t *testing.T) (leaf, issuer, key string) {
	issuerPublic, issuerPrivate, err := ed25519.GenerateKey(nil)
	must(t, err)
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: "issuer"}, SubjectKeyId: []byte{1}, IsCA: true, BasicConstraintsValid: true}
	issuerDER, err := x509.CreateCertificate(rand.Reader, authority, authority, issuerPublic, issuerPrivate)
	must(t, err)
	leafDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{DNSNames: []string{"a.test"}}, authority, public, issuerPrivate)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return encode("CERTIFICATE", leafDER), encode("CERTIFICATE", issuerDER), encode("PRIVATE KEY", keyDER)
}

// loadTexts returns how many certificates a client would be sent.
func loadTexts(t *testing.T, chain, key string) (int, error) {
	dir := t.TempDir()
	chainPath, keyPath := filepath.Join(dir, "chain.pem"), filepath.Join(dir, "key.pem")
	must(t, os.WriteFile(chainPath, []byte(chain), 0o600))
	must(t, os.WriteFile(keyPath, []byte(key), 0o600))
	store, err := Load([]string{chainPath}, []string{keyPath}, OwnFiles{}, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	return len(store.pairs[0].current.Load().Certificate), nil
}

func TestACutAtAnyByteOfABlockIsFound(t *testing.T) {
	leaf, issuer, _ := newChain(t)
	for n := 1; n < len(strings.TrimSpace(issuer)); n++ {
		if checkBlocks([]byte(leaf+issuer[:n])) == nil {
			t.Errorf("a chain that ends %d bytes into its second block passes", n)
		}
	}
}

func TestDamagedFilesAreRefusedByName(t *testing.T) {
	leaf, issuer, key := newChain(t)
	lines := slices.Collect(strings.Lines(issuer))
	without := func(i int) string { return strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "") }
	altered, _ := pem.Decode([]byte(leaf))
	altered.Bytes[len(altered.Bytes)-1] ^= 1
	for name, chain := range map[string]string{
		"no first line":            leaf + without(0),
		"a line lost":              leaf + without(2),
		"no last line, then more":  leaf + without(len(lines)-1) + issuer,
		"a stray character":        leaf + lines[0] + "*" + without(0),
		"an empty block":           leaf + encode("CERTIFICATE", nil),
		"an indented block":        leaf + " " + issuer,
		"joined without a newline": leaf + strings.TrimSpace(issuer) + issuer,
		"zeros after a crash":      leaf + strings.Repeat("\x00", len(issuer)),
		"a changed bit":            encode("CERTIFICATE", altered.Bytes) + issuer,
	} {
		if _, err := loadTexts(t, chain, key); err == nil || !strings.Contains(err.Error(), "chain.pem") || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := loadTexts(t, leaf, key+issuer[:100]); err == nil || !strings.Contains(err.Error(), "key.pem: the block at line 4 ") {
		t.Errorf("a cut block in the key's file: got %v", err)
	}
}

func TestWholeChainsAsPeopleSaveThem(t *testing.T) {
	leaf, issuer, key := newChain(t)
	for name, chain := range map[string]string{
		"no last newline":         leaf + strings.TrimSpace(issuer),
		"CRLF and blank lines":    strings.ReplaceAll(leaf+"\n \n"+issuer+"\n", "\n", "\r\n"),
		"a BOM in each part":      "\uFEFF" + leaf + "\uFEFF" + issuer,
		"the text of openssl":     "---\nBag Attributes\n" + leaf + "subject=CN = issuer\n-----\n" + issuer + "---\n",
		"a block commented out":   leaf + "#" + strings.ReplaceAll(issuer, "\n", "\n#") + "\n" + issuer,
		"blocks of another type":  leaf + issuer + encode("DH PARAMETERS", []byte{1}) + key,
		"blanks at the line ends": strings.ReplaceAll(leaf+issuer, "\n", " \n"),
	} {
		if n, err := loadTexts(t, chain, key); err != nil || n != 2 {
			t.Errorf("%s: got %d certificates and %v", name, n, err)
		}
	}
}
