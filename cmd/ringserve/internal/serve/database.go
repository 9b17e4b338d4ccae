package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/listed"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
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
	for _, path := range source.ReservedFiles() {
		p.config.Withhold = append(p.config.Withhold, canonical(path))
	}
	for _, path := range source.Files() {
		p.stampWritable(path)
	}
	gate.Admit(store.Unavailable()) // This store stays in use if a restart cannot open the database.
	if err := p.checkDatabaseFiles(source); err != nil {
		return p.doWithoutFile(source.File, err, withoutDatabase)
	}
	isNew := source.IsNew()
	if isNew && p.listed == nil {
		p.service.Warnf("%s", source.NoUsersMessage())
	}
	p.service.Follow(source.ResolverFiles()...)
	p.service.Sandbox.More = append(p.service.Sandbox.More, source.Allowance())
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
		background := p.backgroundLog(log)
		users, err := openDatabase(source, p.service.Sandbox.Account, background)
		if err != nil {
			return p.doWithout(err, withoutDatabase)
		}
		gate.Admit(users)
		db := &database{users, source, isNew, background, p.listed}
		p.service.AfterSandbox = append(p.service.AfterSandbox, func() error { return p.connectDatabase(db) })
		return nil
	})
	return nil
}

// stampWritable lets a reload notice that a file or folder which the server makes is gone or replaced.
// The sandbox allows it by inode.
func (p *preparation) stampWritable(path string) {
	stamp, err := places.Stamp(path)
	if err != nil {
		stamp = time.Now().String() // It differs from the stamp of any earlier process.
	}
	p.service.Stamps = append(p.service.Stamps, stamp)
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

// openDatabase creates any missing files for account, which is nil without --user.
func openDatabase(source store.Source, account *sandbox.Account, log *slog.Logger) (*store.Store, error) {
	owner := -1
	if account != nil {
		owner = account.UID()
	}
	if err := source.MakeFiles(owner); err != nil {
		return nil, err
	}
	return store.Open(source, log)
}

// connectDatabase makes the first connection. It must run as the user who serves: MySQL may identify
// that user by the socket, and root should not parse a SQLite file that the user can write.
func (p *preparation) connectDatabase(db *database) error {
	if p.restart {
		go func() { // Public files must not wait for a lock or a timeout.
			_, err := db.connect()
			db.report(err)
		}()
		return nil
	}
	temporary, err := db.connect()
	if err != nil && !temporary {
		return err
	}
	db.report(err)
	return nil
}

// A database holds what the first connection to the accounts store needs.
type database struct {
	users  *store.Store
	source store.Source
	isNew  bool // A warning that it has no users has already been given.
	log    *slog.Logger
	listed *listed.Users // It may be nil.
}

// connect checks access to the files, and then returns the result of store.Store.Connect.
func (db *database) connect() (temporary bool, err error) {
	for _, path := range db.source.Files() {
		if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil {
			return false, fmt.Errorf("--accounts: cannot write %s: %w", path, err)
		}
	}
	temporary, err = db.users.Connect()
	if err != nil {
		return temporary, err
	}
	return checkListedNames(db.listed, db.users.Names)
}

// report logs what the operator should know after connect.
func (db *database) report(err error) {
	if err != nil {
		db.log.Error(withoutDatabase+" until it answers", "error", err)
		return
	}
	if found, err := db.users.HasUsers(); err == nil && !found && !db.isNew && db.listed == nil {
		db.log.Warn(db.source.NoUsersMessage())
	}
}
