package serve

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sign"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/control"
)

// Accounts says who may have what is protected.
type Accounts struct {
	Protect          prefixes  `placeholder:"PREFIX" sep:"none" help:"Give this path, and all beneath it, only to users and signed links. Repeatable."`
	Accounts         store.DSN `placeholder:"DSN" help:"Where users are kept: a SQLite file, or mysql://USER:PASSWORD@HOST:PORT/DATABASE. See ringserve user."`
	OpenRegistration bool      `help:"Let anyone make an account, and so have all that is protected."`
	SecretFile       string    `placeholder:"FILE" help:"Accept the links that ringserve sign makes with this secret."`
}

type prefixes []string

var nextPrefix = regexp.MustCompile(`, */`)

// Decode splits a list wherever it was written, since "/a,/b" as one prefix would silently protect neither.
func (p *prefixes) Decode(ctx *kong.DecodeContext) error {
	var texts cli.Paths
	if err := texts.Decode(ctx); err != nil {
		return err
	}
	for _, text := range texts {
		for i, prefix := range nextPrefix.Split(text, -1) {
			if i > 0 {
				prefix = "/" + prefix
			}
			if err := cli.CheckPrefix(prefix); err != nil {
				return err
			}
			*p = append(*p, prefix)
		}
	}
	return nil
}

func (p *preparation) addAccounts() (err error) {
	flags := p.Accounts
	switch nobody := flags.Accounts == "" && flags.SecretFile == ""; {
	case flags.OpenRegistration && flags.Accounts == "":
		return errors.New("--open-registration: there is nowhere to keep users; add --accounts, such as --accounts users.db")
	case nobody && len(flags.Protect) > 0:
		return errors.New("--protect: nobody could be let in; add --accounts for passwords, or --secret-file for signed links")
	case nobody:
		return nil
	case len(flags.Protect) == 0:
		p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
			log.Warn("everything is public, since --accounts and --secret-file apply only to what --protect names")
			return nil
		})
	}
	var secret sign.Secret
	if flags.SecretFile != "" {
		if secret, err = sign.ReadSecret(flags.SecretFile); err != nil {
			return err
		}
		p.config.Withhold = append(p.config.Withhold, canonical(flags.SecretFile))
	}
	// The settings as they are printed have neither the secret nor the database's password.
	p.service.Stamps = append(p.service.Stamps, fmt.Sprintf("%x %x", sha256.Sum256(secret), sha256.Sum256([]byte(flags.Accounts))))
	p.stampProtected()
	gate := accounts.New(secret, flags.OpenRegistration)
	p.config.Protect, p.config.Authorize = flags.Protect, gate.Authorize
	if flags.Accounts == "" {
		return nil
	}
	return p.addDatabase(gate)
}

// stampProtected lets a reload notice that a protected prefix is a link, and leads
// elsewhere. Any end of a prefix may be what lies within a mount, so it tries each.
func (p *preparation) stampProtected() {
	tops := slices.Clone(p.trees.folders)
	if p.Files.Vhosts {
		hosts, _ := os.ReadDir(tops[0]) // Then the server cannot see their links either.
		for _, host := range hosts {
			tops = append(tops, filepath.Join(tops[0], host.Name()))
		}
	}
	for _, top := range tops {
		for _, prefix := range p.Accounts.Protect {
			for rest := strings.Trim(prefix, "/"); rest != ""; _, rest, _ = strings.Cut(rest, "/") {
				if path := filepath.Join(top, rest); canonical(path) != absolute(path) {
					p.service.Stamps = append(p.service.Stamps, canonical(path))
				}
			}
		}
	}
}

func (p *preparation) addDatabase(gate *accounts.Gate) error {
	source, err := p.Accounts.Accounts.Parse()
	if err != nil {
		return err
	}
	if p.Chroot && source.NeedsFiles() {
		return errors.New("--accounts: after --chroot, only MySQL at an IP address can be reached; use that, or leave out --chroot and rely on the sandbox")
	}
	if err := source.CheckFiles(); err != nil {
		return err
	}
	for _, path := range source.Files() {
		p.config.Withhold = append(p.config.Withhold, canonical(path))
		// The sandbox holds to these very files, so a reload must notice one that is gone or replaced.
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) != nil {
			stat.Ino = uint64(time.Now().UnixNano())
		}
		p.service.Stamps = append(p.service.Stamps, fmt.Sprint(stat.Dev, stat.Ino))
	}
	p.config.SignInPath = accounts.SignInPath
	maps.Copy(p.config.Routes, gate.Routes())
	p.service.Sandbox.More = append(p.service.Sandbox.More, source.Allowance())
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error { return p.openDatabase(gate, source, log) })
	return nil
}

func (p *preparation) openDatabase(gate *accounts.Gate, source store.Source, log *slog.Logger) error {
	if err := source.MakeFiles(userID(p.Process.User)); err != nil {
		return err
	}
	prompt, flush := asynclog.New(log)
	p.service.AtExit = append(p.service.AtExit, flush)
	users, err := store.Open(source, prompt)
	if err != nil {
		return err
	}
	if gate.Admit(users); source.File != "" {
		p.connectOnceConfined(users, source.Files())
		return nil
	}
	passing, err := users.Connect()
	if passing {
		log.Error("those who need the accounts database get 503 until it answers", "error", err)
		return nil
	}
	return err
}

// connectOnceConfined is for SQLite: root should not parse what the user who serves can
// write, and that user must be able to open the files by name.
func (p *preparation) connectOnceConfined(users *store.Store, files []string) {
	start := p.service.Start
	p.service.Start = func(config conn.Config, accessLog io.Writer, listeners []*conn.Listener) (serving.Server, control.Server, error) {
		for _, path := range files {
			if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil {
				return nil, nil, fmt.Errorf("--accounts: cannot write %s: %w", path, err)
			}
		}
		if _, err := users.Connect(); err != nil {
			return nil, nil, err
		}
		return start(config, accessLog, listeners)
	}
}

// userID reads a --user that has been checked. It is negative for none.
func userID(flag string) int {
	name, _, _ := strings.Cut(flag, ":")
	if found, err := user.Lookup(name); err == nil {
		name = found.Uid
	}
	if id, err := strconv.Atoi(name); err == nil {
		return id
	}
	return -1
}
