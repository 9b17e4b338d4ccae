// Package certs keeps a server's certificates, and follows their files as they are renewed.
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
	// Files are looked at again by a handshake, so an idle server does nothing, and
	// at most this often, so a busy one does little.
	recheck = time.Second

	maxFileSize = 1 << 20
)

// A Store chooses a certificate for each handshake.
type Store struct {
	log   *slog.Logger
	pairs []*pair

	mu      sync.Mutex // Held while the files are read.
	checked time.Time
}

type pair struct {
	certPath, keyPath string
	open              func(string) (*os.File, error)
	current           atomic.Pointer[tls.Certificate]
	certPEM, keyPEM   []byte // What current was made from.
	problem           string // As last reported.
}

// Load pairs certificates with keys in order. Without keys, each certificate's file holds its own.
func Load(certPaths, keyPaths []string, open func(string) (*os.File, error), log *slog.Logger) (*Store, error) {
	if len(keyPaths) == 0 {
		keyPaths = certPaths
	}
	if len(keyPaths) != len(certPaths) {
		return nil, fmt.Errorf("there are %d of --tls-cert and %d of --tls-key; give a key for each certificate, in the same order",
			len(certPaths), len(keyPaths))
	}
	s := &Store{log: log, checked: time.Now()}
	for i, certPath := range certPaths {
		p := &pair{certPath: certPath, keyPath: keyPaths[i], open: open}
		if _, err := p.load(); err != nil {
			return nil, err
		}
		s.pairs = append(s.pairs, p)
	}
	return s, nil
}

// load goes by content, since a renewal may swap a link, or keep a size and a time.
func (p *pair) load() (renewed bool, err error) {
	certPEM, err := p.read("--tls-cert", p.certPath)
	if err != nil {
		return false, err
	}
	keyPEM, err := p.read("--tls-key", p.keyPath)
	if err != nil {
		return false, err
	}
	if p.current.Load() != nil && bytes.Equal(certPEM, p.certPEM) && bytes.Equal(keyPEM, p.keyPEM) {
		return false, nil
	}
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, fmt.Errorf("--tls-cert: cannot use the certificate %s with the key %s: %w; give a PEM chain and its own unencrypted key",
			p.certPath, p.keyPath, err)
	}
	p.certPEM, p.keyPEM = certPEM, keyPEM
	p.current.Store(&certificate)
	return true, nil
}

func (p *pair) read(flag, path string) ([]byte, error) {
	var text []byte
	file, err := p.open(path)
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
	return bytes.TrimPrefix(text, []byte("\uFEFF")), nil
}

// Reload reads the files now. A pair that is broken is reported once, and the old one stays.
func (s *Store) Reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reload()
}

func (s *Store) reload() {
	s.checked = time.Now()
	for _, p := range s.pairs {
		renewed, err := p.load()
		switch {
		case err == nil:
			if p.problem = ""; renewed {
				s.log.Info("renewed a certificate", "file", p.certPath, "expires", p.current.Load().Leaf.NotAfter)
			}
		case err.Error() != p.problem:
			p.problem = err.Error()
			s.log.Error("keeping the old certificate", "error", err)
		}
	}
}

// Config returns settings for TLS 1.2 and 1.3 that use the store.
func (s *Store) Config(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     protocols,
		GetCertificate: s.choose,

		// Downloads are long, and full records cost least.
		DynamicRecordSizingDisabled: true,
	}
}

// choose returns the first certificate that suits the client's name and
// algorithms, or else the first of all.
func (s *Store) choose(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if s.mu.TryLock() {
		if time.Since(s.checked) >= recheck {
			s.reload()
		}
		s.mu.Unlock()
	}
	for _, p := range s.pairs {
		if certificate := p.current.Load(); hello.SupportsCertificate(certificate) == nil {
			return certificate, nil
		}
	}
	return s.pairs[0].current.Load(), nil
}
