package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const certifiedName = "localhost"

// Certificate is the file that holds a TLS job's certificate and its key.
func (j Job) Certificate() string { return filepath.Join(j.Dir, "server.pem") }

// Scheme is that of the job's URLs.
func (j Job) Scheme() string {
	if j.TLS {
		return "https"
	}
	return "http"
}

// ifTLS returns settings that only a TLS job has, with the certificate's file filled in.
func (j Job) ifTLS(settings string) string {
	if !j.TLS {
		return ""
	}
	return fmt.Sprintf(settings, j.Certificate())
}

// Certify writes a new certificate for the job, and returns it without its key.
// The key lasts one round, and the server's user must be able to read it.
func (j Job) Certify() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{certifiedName}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	both := slices.Concat(certificate, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}))
	return certificate, os.WriteFile(j.Certificate(), both, 0o644)
}

// Trust returns a client's settings that trust only a certificate from Certify, or nil without one.
func Trust(certificate []byte) *tls.Config {
	if certificate == nil {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &tls.Config{RootCAs: roots, ServerName: certifiedName}
}
