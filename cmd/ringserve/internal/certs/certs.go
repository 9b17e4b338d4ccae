// Package certs holds a server's certificates, and reloads them when their files are renewed.
package certs

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

const (
	// A handshake triggers the check of the files, so an idle server does no work. The check runs at
	// most this often.
	recheckInterval = time.Second
	// A handshake waits this long for the check, and then uses the current certificate.
	recheckTimeout = 100 * time.Millisecond

	maxFileSize = 1 << 20
)

// Files is where certificates and keys come from.
type Files interface {
	Secret(path string) (*os.File, error)

	// Keep stores the contents of all files in use. Kept returns what an earlier process stored, or
	// nil; it replaces a file that no longer loads.
	Keep(map[string][]byte)
	Kept(path string) []byte
}

// OwnFiles opens files directly, and stores nothing.
type OwnFiles struct{}

func (OwnFiles) Secret(path string) (*os.File, error) { return os.Open(path) }
func (OwnFiles) Keep(map[string][]byte)               {}
func (OwnFiles) Kept(string) []byte                   { return nil }

// A Store chooses a certificate for each handshake.
type Store struct {
	log   *slog.Logger
	files Files
	pairs []*pair

	mu      sync.Mutex // Held while the files are read.
	checked time.Time
}

type pair struct {
	certPath, keyPath string
	current           atomic.Pointer[tls.Certificate]
	certPEM, keyPEM   []byte // What current was made from.
	problem           string // As last reported.
}

// Load pairs certificates with keys in order. Without keys, each certificate's file holds its own.
func Load(certPaths, keyPaths []string, files Files, log *slog.Logger) (*Store, error) {
	if len(keyPaths) == 0 {
		keyPaths = certPaths
	}
	if len(keyPaths) != len(certPaths) {
		return nil, fmt.Errorf("there are %d of --tls-cert and %d of --tls-key; give a key for each certificate, in the same order",
			len(certPaths), len(keyPaths))
	}
	s := &Store{log: log, files: files, checked: time.Now()}
	for i, certPath := range certPaths {
		p := &pair{certPath: certPath, keyPath: keyPaths[i]}
		if _, err := p.load(files); err != nil {
			if p.use(files.Kept(p.certPath), files.Kept(p.keyPath)) != nil {
				return nil, err
			}
			s.report(p, err)
		}
		s.pairs = append(s.pairs, p)
	}
	s.keep()
	return s, nil
}

func (s *Store) keep() {
	secrets := map[string][]byte{}
	for _, p := range s.pairs {
		secrets[p.certPath], secrets[p.keyPath] = p.certPEM, p.keyPEM
	}
	s.files.Keep(secrets)
}

// load reloads a pair if its contents differ. Size and time are not enough, since a renewal may swap a
// link or preserve both.
func (p *pair) load(files Files) (renewed bool, err error) {
	certPEM, err := read(files, "--tls-cert", p.certPath)
	if err != nil {
		return false, err
	}
	keyPEM, err := read(files, "--tls-key", p.keyPath)
	if err != nil {
		return false, err
	}
	if p.current.Load() != nil && bytes.Equal(certPEM, p.certPEM) && bytes.Equal(keyPEM, p.keyPEM) {
		return false, nil
	}
	return true, p.use(certPEM, keyPEM)
}

func (p *pair) use(certPEM, keyPEM []byte) error {
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("--tls-cert: cannot use the certificate %s with the key %s: %w; give a PEM chain and its own unencrypted key",
			p.certPath, p.keyPath, err)
	}
	p.certPEM, p.keyPEM = certPEM, keyPEM
	p.current.Store(&certificate)
	return nil
}

func read(files Files, flag, path string) ([]byte, error) {
	var text []byte
	file, err := files.Secret(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, maxFileSize+1))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read %s: %w; name a PEM file that this user can read", flag, path, cli.Cause(err))
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: %s is over 1 MiB; name a PEM file", flag, path)
	}
	// Joining files that begin with a byte order mark leaves one before each block.
	text = bytes.ReplaceAll(text, []byte("\uFEFF"), nil)
	if err := checkBlocks(text); err != nil {
		return nil, fmt.Errorf("%s: cannot use %s: %w; write the whole PEM file again", flag, path, err)
	}
	return text, nil
}

// Reload reads the files now, and returns their problems. A pair with a problem keeps its old
// certificate.
func (s *Store) Reload() (problems []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reload()
	for _, p := range s.pairs {
		if p.problem != "" {
			problems = append(problems, p.problem)
		}
	}
	return problems
}

func (s *Store) reload() {
	for _, p := range s.pairs {
		renewed, err := p.load(s.files)
		if err != nil {
			s.report(p, err)
			continue
		}
		p.problem = ""
		if renewed {
			s.log.Info("renewed a certificate", "file", p.certPath, "expires", p.current.Load().Leaf.NotAfter)
			s.keep()
		}
	}
	s.checked = time.Now()
}

// report logs each problem once.
func (s *Store) report(p *pair, err error) {
	if err.Error() != p.problem {
		p.problem = err.Error()
		s.log.Error("keeping the old certificate", "error", err)
	}
}

func (s *Store) recheck() {
	if !s.mu.TryLock() {
		return
	}
	if time.Since(s.checked) < recheckInterval {
		s.mu.Unlock()
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer s.mu.Unlock()
		s.reload()
	}()
	select {
	case <-done:
	case <-time.After(recheckTimeout):
	}
}

// Config returns settings for TLS 1.2 and 1.3 that get their certificates from choose.
func Config(choose func(*tls.ClientHelloInfo) (*tls.Certificate, error), protocols []string) *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     protocols,
		GetCertificate: choose,

		// Downloads are long, and full records cost least.
		DynamicRecordSizingDisabled: true,
	}
}

// Certificate returns the first certificate that suits the client's server name and algorithms. If none
// does, it returns the first.
func (s *Store) Certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.recheck()
	for _, p := range s.pairs {
		if certificate := p.current.Load(); hello.SupportsCertificate(certificate) == nil {
			return certificate, nil
		}
	}
	return s.pairs[0].current.Load(), nil
}
