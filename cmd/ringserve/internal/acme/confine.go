package acme

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
)

const storageAccess = ll.AccessFSReadFile | ll.AccessFSReadDir | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSMakeReg | ll.AccessFSRemoveFile

// confine makes the storage, changes user and enters the sandbox. A problem with the storage does
// not stop it, since stored certificates may still be readable.
func confine(settings Settings) (problem, err error) {
	_, _ = x509.SystemCertPool() // The first use reads the trusted roots, which the sandbox would refuse.
	account, err := accountOf(settings)
	if err != nil {
		return nil, err
	}
	if account != nil && os.Geteuid() == 0 {
		createFor(account, string(settings.Storage))
	}
	if err := account.Assume(); err != nil {
		return nil, err
	}
	folder := settings.Folder()
	problem = os.MkdirAll(folder, 0o700)
	if problem == nil {
		problem = access(folder, unix.R_OK|unix.W_OK|unix.X_OK)
	}
	if !settings.NoSandbox {
		err = sandbox.Restrict(append(networkRules(settings), sandbox.PathAccess(storageAccess, folder).IgnoreIfMissing()))
	}
	return explainUnwritable(settings, problem), err
}

// accountOf returns nil without --user.
func accountOf(settings Settings) (*sandbox.Account, error) {
	if settings.User == "" {
		return nil, nil
	}
	return sandbox.LookUp(settings.User)
}

// createFor makes a missing folder as root, and gives it to account. If root may not do that, as under
// the packaged systemd unit, the folder stays missing, for the account to make.
func createFor(account *sandbox.Account, path string) {
	if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.Mkdir(path, 0o700) != nil {
		return
	}
	// The account may be able to replace the folder with a link meanwhile.
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer folder.Close()
	if folder.Chown(account.UID(), -1) != nil {
		_ = unix.Rmdir(path)
	}
}

// check changes user, and finds what would keep confine and newRenewer from using the storage.
func check(settings Settings) error {
	account, err := accountOf(settings)
	if err != nil {
		return err
	}
	folder := settings.Folder()
	existing, needed := nearestExisting(folder), uint32(unix.W_OK|unix.X_OK)
	isAboveStorage := len(existing) < len(settings.Storage)
	if isAboveStorage && os.Geteuid() == 0 && access(existing, needed) == nil {
		needed = unix.X_OK // Root would make the storage.
	}
	if err := account.Assume(); err != nil {
		return err
	}
	if err := access(existing, needed); err != nil {
		return explainUnwritable(settings, err)
	}
	_, err = newRenewer(settings, server{})
	return err
}

func nearestExisting(path string) string {
	for {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || path == "/" {
			return path
		}
		path = filepath.Dir(path)
	}
}

func access(folder string, mode uint32) error {
	return unix.Faccessat(unix.AT_FDCWD, folder+"/.", mode, unix.AT_EACCESS)
}

// explainUnwritable returns nil if cause is nil.
func explainUnwritable(settings Settings, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("cannot write in %s: %w; name a folder that the user who serves can reach and write to, with all that is in it", settings.Storage, cli.Cause(cause))
}

// firstHop returns the URL of the proxy if there is one, and otherwise that of the directory.
func firstHop(settings Settings) *url.URL {
	directory, _ := url.Parse(settings.Directory) // NewSettings has checked it.
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: directory}); proxy != nil {
		return proxy
	}
	return directory
}

// ResolverFiles returns the files by which the authority's name is looked up, if it has one.
func (s Settings) ResolverFiles() []string {
	if _, err := netip.ParseAddr(firstHop(s).Hostname()); err == nil {
		return nil
	}
	return sandbox.ResolverFiles()
}

func networkRules(settings Settings) []landlock.Rule {
	rules := []landlock.Rule{landlock.ConnectTCP(portOf(firstHop(settings)))}
	if settings.ResolverFiles() != nil {
		rules = append(rules, sandbox.DNS()...)
	}
	return rules
}
