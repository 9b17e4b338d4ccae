package acme

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

const (
	// storageVersion is in every file. A field may be added without changing it.
	storageVersion = 1

	maxFileSize = 1 << 20

	// No domain has an underscore, so these names cannot be those of a record.
	accountFile   = "_account.json"
	lockFile      = "_lock"
	temporaryFile = "_new"
)

// A storage is the folder of one authority. It has the account's file, and a record for each domain.
type storage struct{ folder string }

func storageOf(s Settings) storage { return storage{s.Folder()} }

// Folder returns the part of the storage that is in use. Each directory URL has its own, so that a
// trial authority's certificates are never served in place of the real one's.
func (s Settings) Folder() string {
	directory, _ := url.Parse(s.Directory) // NewSettings has checked it.
	sum := sha256.Sum256([]byte(s.Directory))
	return filepath.Join(string(s.Storage), fmt.Sprintf("%.200s-%x", directory.Hostname(), sum[:4]))
}

// lock waits until no other process uses the storage, such as the one that a reload replaces.
func (s storage) lock() (unlock func(), err error) {
	file, err := os.OpenFile(filepath.Join(s.folder, lockFile), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}

// read leaves value as it is if the file is missing.
func (s storage) read(name string, value any) error {
	path := filepath.Join(s.folder, name)
	text, err := cli.ReadAll(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read %s: %w; let the user who serves own it", path, cli.Cause(err))
	}
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil {
		return s.damaged(name, err)
	}
	switch {
	case head.Version > storageVersion:
		return fmt.Errorf("%s has version %d, from a later release; run that release, or name another folder", path, head.Version)
	case head.Version < 1:
		return s.damaged(name, errors.New("it has no version"))
	}
	return s.damaged(name, json.Unmarshal(text, value))
}

// damaged returns nil if cause is nil.
func (s storage) damaged(name string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s is damaged: %w; restore it, or remove it to get a new one", filepath.Join(s.folder, name), cause)
}

// write replaces a file in one step, so that a certificate always has its own key. The caller holds the lock.
func (s storage) write(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "\t")
	if err != nil {
		return err
	}
	path, temporary := filepath.Join(s.folder, name), filepath.Join(s.folder, temporaryFile)
	err = writeSynced(temporary, append(text, '\n'))
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cli.Cause(err))
	}
	if folder, err := os.Open(s.folder); err == nil {
		_, _ = folder.Sync(), folder.Close() // Some file systems cannot sync a folder.
	}
	return nil
}

func writeSynced(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err == nil {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}

// readRecord returns an empty record for a domain that has none.
func (s storage) readRecord(domain string) (record, error) {
	var r record
	if err := s.read(domain+".json", &r); err != nil {
		return record{}, err
	}
	if err := r.parse(domain); err != nil {
		return record{}, s.damaged(domain+".json", err)
	}
	return r, nil
}

func (s storage) writeRecord(domain string, r record) error {
	r.Version = storageVersion
	return s.write(domain+".json", r)
}

// storedAccount needs no URL, since the authority finds an account by its key.
type storedAccount struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
}

// readAccountKey returns nil if there is no account yet.
func (s storage) readAccountKey() (crypto.Signer, error) {
	var account storedAccount
	if err := s.read(accountFile, &account); err != nil || account.Version == 0 {
		return nil, err
	}
	block, _ := pem.Decode([]byte(account.Key))
	if block == nil {
		return nil, s.damaged(accountFile, errors.New("it has no key"))
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	signer, signs := key.(crypto.Signer)
	if err == nil && !signs {
		err = errors.New("its key cannot sign")
	}
	return signer, s.damaged(accountFile, err)
}

func (s storage) createAccountKey() (crypto.Signer, error) {
	key, text, err := newKey()
	if err != nil {
		return nil, err
	}
	return key, s.write(accountFile, storedAccount{storageVersion, text})
}

func newKey() (_ crypto.Signer, keyPEM string, _ error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), err
}
