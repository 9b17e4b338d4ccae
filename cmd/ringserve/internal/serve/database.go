package serve

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/control"
)

const withoutDatabase = "those who need the accounts database get 503"

func (p *preparation) addDatabase(gate *accounts.Gate) error {
	source, err := p.Accounts.Accounts.Parse()
	if err != nil {
		return err
	}
	if p.Chroot && source.NeedsFiles() {
		return errors.New("--accounts: after --chroot, only MySQL at an IP address can be reached; use that, or leave out --chroot and rely on the sandbox")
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
	gate.Admit(store.Unavailable()) // It stays if a restart cannot open the database.
	if err := p.checkDatabaseFiles(source); err != nil {
		return p.doWithoutFile(source.File, err, withoutDatabase)
	}
	isNew := source.IsNew()
	if isNew {
		p.service.Warnf("%s", source.NoUsersMessage())
	}
	p.service.Follow(source.ResolverFiles()...)
	p.service.Sandbox.More = append(p.service.Sandbox.More, source.Allowance())
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
		prompt, flush := asynclog.New(log)
		p.service.AtExit = append(p.service.AtExit, flush)
		users, err := openDatabase(source, userID(p.Process.User), prompt)
		if err != nil {
			return p.doWithout(err, withoutDatabase)
		}
		gate.Admit(users)
		p.connectOnceConfined(&database{users, source, isNew, prompt})
		return nil
	})
	return nil
}

// checkDatabaseFiles keeps a restart from making an empty database in place of one that is gone.
func (p *preparation) checkDatabaseFiles(source store.Source) error {
	if p.restart && source.File != "" {
		if _, err := os.Lstat(source.File); err != nil {
			return fmt.Errorf("--accounts: %w", err)
		}
	}
	return source.CheckFiles()
}

func openDatabase(source store.Source, owner int, log *slog.Logger) (*store.Store, error) {
	if err := source.MakeFiles(owner); err != nil {
		return nil, err
	}
	return store.Open(source, log)
}

// connectOnceConfined makes the first connection as the user who serves. MySQL may identify
// that user by the socket, and root should not parse a SQLite file that the user can write.
func (p *preparation) connectOnceConfined(db *database) {
	start := p.service.Start
	p.service.Start = func(config conn.Config, accessLog io.Writer, listeners []*conn.Listener) (serving.Server, control.Server, error) {
		if p.restart {
			go func() { // Public files must not wait for a lock or a timeout.
				_, err := db.connect()
				db.report(err)
			}()
			return start(config, accessLog, listeners)
		}
		passing, err := db.connect()
		if err != nil && !passing {
			return nil, nil, err
		}
		db.report(err)
		return start(config, accessLog, listeners)
	}
}

// A database is the accounts store on its way to the first connection.
type database struct {
	users  *store.Store
	source store.Source
	isNew  bool // It has been reported already as having no users.
	log    *slog.Logger
}

// connect returns as store.Store.Connect does.
func (db *database) connect() (passing bool, err error) {
	for _, path := range db.source.Files() {
		if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil {
			return false, fmt.Errorf("--accounts: cannot write %s: %w", path, err)
		}
	}
	return db.users.Connect()
}

// report logs what the operator should know after connect.
func (db *database) report(err error) {
	if err != nil {
		db.log.Error(withoutDatabase+" until it answers", "error", err)
		return
	}
	if found, err := db.users.HasUsers(); err == nil && !found && !db.isNew {
		db.log.Warn(db.source.NoUsersMessage())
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
