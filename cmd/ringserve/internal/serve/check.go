package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cgi"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/supervisor"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/digestfile"
)

// Check is "ringserve check". It runs each start-up step that changes nothing. For the other steps, it
// checks the permissions and the files that they need.
type Check struct{ Settings }

// Run prints the warnings last, where a long list of settings cannot hide them.
func (c *Check) Run(invocation *cli.Invocation) error {
	warnings, err := c.check(invocation)
	if err != nil {
		return invocation.Locate(err)
	}
	_, err = fmt.Print(invocation.Effective())
	printWarnings(warnings)
	return err
}

func printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "Warning:", warning)
	}
}

func (c *Check) check(invocation *cli.Invocation) (warnings []string, err error) {
	invocation.Activated = passedSockets()
	if len(invocation.Activated) == 0 {
		invocation.Activated, warnings = c.assumeSockets()
	}
	p, err := c.prepare(invocation, false)
	if err != nil {
		return nil, err
	}
	plan, err := p.service.Check(invocation)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(p.checkSiteLogs(), supervisor.Check(c.Process, plan), p.checkRedirect(), p.checkDigestFile(), p.checkProgramTemp(), p.checkACME())
	if err != nil {
		return nil, err
	}
	checkDatabase, err := p.prepareDatabaseCheck()
	if err != nil {
		return nil, err
	}
	p.config.RedirectHTTPS = false // The trial has no TLS port.
	p.hooks.Trial = true
	if err := p.service.TryStart(len(plan.Addresses) + len(invocation.Activated)); err != nil {
		return nil, err
	}
	if err := checkDatabase(); err != nil {
		return nil, err
	}
	return append(warnings, p.service.Warnings...), nil
}

// passedSockets returns the roles of the sockets that systemd has passed to this process.
func passedSockets() (roles []wire.Role) {
	for _, file := range activation.Files(true) {
		role := wire.Role(file.Name())
		if role != wire.TLS && role != wire.Admin {
			role = wire.Plain
		}
		roles = append(roles, role)
	}
	return roles
}

// assumeSockets returns the sockets that the settings need and do not name. systemd passes
// those only to the server itself, so a check cannot see them.
func (s *Settings) assumeSockets() (roles []wire.Role, warnings []string) {
	flags := s.Listening
	switch {
	case len(flags.TLSCert) == 0 && (len(s.ACME.Domains) == 0 || flags.IsDefault()):
	case len(flags.ListenTLS) == 0:
		roles = append(roles, wire.TLS)
		warnings = append(warnings, "there is a certificate and no --listen-tls, so the server starts only if systemd passes a socket with FileDescriptorName=tls")
	case s.RedirectHTTPS && len(flags.Listen) == 0:
		roles = append(roles, wire.Plain)
		warnings = append(warnings, "there is --redirect-https and no --listen, so the server starts only if systemd passes a socket")
	}
	return roles, warnings
}

func (p *preparation) checkRedirect() error {
	isTCP := func(address string) bool { return !strings.HasPrefix(address, "unix:") }
	if !p.RedirectHTTPS || slices.Contains(p.invocation.Activated, wire.TLS) || slices.ContainsFunc(p.Listening.ListenTLS, isTCP) {
		return nil
	}
	return errors.New("--redirect-https: there is no TLS listener on a TCP port to redirect to; add one, such as --listen-tls :443")
}

func (p *preparation) checkDigestFile() error {
	if !p.Files.Digests {
		return nil
	}
	path := cmp.Or(p.Files.DigestFile, defaultDigestFile())
	switch err := inspectDigests(path); {
	case errors.Is(err, digestfile.ErrUnknown):
		return digestFormatError(path, err)
	case err != nil && p.Files.DigestFile != "": // The server can run without the default file.
		return digestOpenError(path, err)
	}
	return nil
}

func inspectDigests(path string) error {
	if err := cli.CheckWritable(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	_, err = digestfile.Check(file)
	return err
}

func (p *preparation) checkProgramTemp() error {
	if len(p.Programs.CGI) == 0 {
		return nil
	}
	path := cgi.TempFolder()
	info, err := os.Lstat(path)
	if err != nil {
		err = cli.CheckCreatable(path)
	} else if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		err = errors.New("it is not a folder of this user's")
	}
	if err != nil {
		return fmt.Errorf("--cgi: cannot make the temporary folder %s: %w; remove what is in the way, or set TMPDIR", path, err)
	}
	return nil
}

// prepareDatabaseCheck checks that the database files can be created. It returns the rest of the
// check, to be run as the user who serves: root should not parse a file that this user can write.
func (p *preparation) prepareDatabaseCheck() (func() error, error) {
	if p.Accounts.Accounts == "" {
		return func() error { return nil }, nil
	}
	source, err := p.Accounts.Accounts.Parse()
	if err != nil {
		return nil, err
	}
	for _, path := range source.Files() {
		_, missing := os.Lstat(path)
		err := cli.CheckWritable(path)
		handedOver := missing == nil && os.Geteuid() == 0 && errors.Is(err, fs.ErrPermission) // Root only changes the file's owner, and need not write it.
		if err != nil && !handedOver {
			return nil, fmt.Errorf("--accounts: cannot write %s: %w; name a file in a folder that this user can write to", path, err)
		}
	}
	users, err := store.Open(source, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	return func() error {
		defer users.Close()
		if source.File != "" {
			if _, err := inspect(filepath.Dir(source.File), false); err != nil {
				return fmt.Errorf("--accounts: the user who serves cannot reach %s: %w; let that user enter the folders above it", source.File, cli.Cause(err))
			}
		}
		noUsers, err := users.Check()
		if noUsers && p.listed == nil {
			p.service.Warnf("%s", source.NoUsersMessage())
		}
		if temporary, twice := checkListedNames(p.listed, users.PeekNames); err == nil && !temporary {
			return twice
		}
		return err
	}, nil
}
