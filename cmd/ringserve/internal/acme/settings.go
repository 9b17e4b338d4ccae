package acme

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	letsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"
	maxDomains  = 1000
)

// Settings are the checked flags, with their defaults filled in.
type Settings struct {
	Domains   []string
	Email     string
	Directory string
	Storage   wire.Path // It is absolute.

	User      string // As --user takes it. If it is empty, the user does not change.
	NoSandbox bool
	HTTP      bool // There is a plain listener, so HTTP-01 can be answered.
}

// NewSettings checks flags that name at least one domain.
func NewSettings(flags cli.ACME, process cli.Process) (Settings, error) {
	s := Settings{
		Email: strings.TrimPrefix(strings.TrimSpace(flags.Email), "mailto:"), Directory: cmp.Or(strings.TrimSpace(flags.Directory), letsEncrypt),
		User: process.User, NoSandbox: process.NoSandbox,
	}
	if len(flags.Domains) > maxDomains {
		return s, fmt.Errorf("--acme: there are more than %d names", maxDomains)
	}
	for _, domain := range flags.Domains {
		if s.Directory == letsEncrypt && !mayBePublic(domain) {
			return s, fmt.Errorf("--acme: Let's Encrypt certifies only public names, and %s is not one; name your own authority with --acme-directory, or give --tls-cert", domain)
		}
		if !slices.Contains(s.Domains, domain) {
			s.Domains = append(s.Domains, domain)
		}
	}
	if s.Email != "" && !isEmail(s.Email) {
		return s, fmt.Errorf("--acme-email: %q is not an address; give one, such as admin@example.org", s.Email)
	}
	if directory, err := url.Parse(s.Directory); err != nil || directory.Scheme != "https" || directory.Hostname() == "" || directory.User != nil || portOf(directory) == 0 {
		return s, errors.New("--acme-directory: give an https:// URL without a password, such as " + letsEncrypt)
	}
	storage := cmp.Or(flags.Storage, defaultStorage())
	if storage == "" {
		return s, errors.New("--acme: this user has no home folder to keep certificates in; give --acme-storage")
	}
	storage, err := filepath.Abs(storage)
	s.Storage = wire.Path(storage)
	return s, err
}

func mayBePublic(domain string) bool {
	dot := strings.LastIndexByte(domain, '.')
	return dot >= 0 && !slices.Contains([]string{"localhost", "local", "internal", "test", "example", "invalid", "arpa"}, domain[dot+1:])
}

// isEmail leaves the finer points to the authority.
func isEmail(text string) bool {
	user, host, _ := strings.Cut(text, "@")
	return user != "" && strings.Contains(host, ".") && !strings.Contains(host, "@") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII || strings.ContainsRune(",<>?", r) })
}

// portOf returns the port of an authority or a proxy, or zero if it is not valid.
func portOf(u *url.URL) uint16 {
	defaults := map[string]string{"https": "443", "http": "80", "socks5": "1080", "socks5h": "1080"}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaults[u.Scheme]), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// defaultStorage prefers the folder of systemd's StateDirectory=. It returns "" for a user without a home.
func defaultStorage() string {
	if folder, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); folder != "" {
		return filepath.Join(folder, "acme")
	}
	if os.Geteuid() == 0 {
		return "/var/lib/ringserve/acme" // The user of --user could not enter root's home.
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "ringserve", "acme")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "ringserve", "acme")
	}
	return ""
}
