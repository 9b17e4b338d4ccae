// Package usercmd is the command that manages accounts. It works on the database, whether or not a server runs.
package usercmd

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
)

// Command is "ringserve user".
type Command struct {
	Accounts store.DSN `required:"" placeholder:"DSN" help:"The server's --accounts: a SQLite file, or mysql://USER:PASSWORD@HOST:PORT/DATABASE."`
	Config   string    `placeholder:"FILE" shared:"" help:"Take --accounts from the server's TOML file."`

	Add    addCommand    `cmd:"" help:"Add a user. The password is asked for, or read from standard input."`
	List   listCommand   `cmd:"" help:"Print the users' names."`
	Passwd passwdCommand `cmd:"" help:"Change a user's password, and sign them out everywhere."`
	Remove removeCommand `cmd:"" help:"Remove a user, and sign them out everywhere."`
}

type named struct {
	Name string `arg:"" help:"The user's name. Letter case does not matter."`
}

type (
	addCommand    named
	listCommand   struct{}
	passwdCommand named
	removeCommand named
)

func (a *addCommand) Run(c *Command) error {
	return c.change(a.Name, true, func(users *store.Store, name string) error {
		return setPassword(users, name, false, users.Add)
	})
}

func (p *passwdCommand) Run(c *Command) error {
	return c.change(p.Name, false, func(users *store.Store, name string) error {
		return setPassword(users, name, true, users.SetPasswordHash)
	})
}

func (r *removeCommand) Run(c *Command) error { return c.change(r.Name, false, (*store.Store).Remove) }

func (*listCommand) Run(c *Command) error {
	source, err := c.Accounts.Parse()
	if err != nil {
		return err
	}
	users, err := open(source, false)
	if err != nil {
		return err
	}
	defer users.Close()
	names, err := users.Names()
	if err == nil && len(names) == 0 {
		fmt.Fprintln(os.Stderr, "ringserve:", source.NoUsersMessage())
	}
	for _, name := range names {
		fmt.Println(name)
	}
	return err
}

// setPassword checks that the user does or does not exist before it prompts for a password.
func setPassword(users *store.Store, name string, mustExist bool, set func(name, hash string) error) error {
	switch old, err := users.PasswordHash(name); {
	case err != nil:
		return err
	case old == "" && mustExist:
		return store.ErrNoUser
	case old != "" && !mustExist:
		return store.ErrTaken
	}
	hash, err := askForPassword(name)
	if err != nil {
		return err
	}
	return set(name, hash)
}

func (c *Command) change(typed string, create bool, work func(*store.Store, string) error) error {
	name, err := store.Name(strings.TrimSpace(typed))
	if err != nil {
		return fmt.Errorf("%q: %w", typed, err)
	}
	source, err := c.Accounts.Parse()
	if err != nil {
		return err
	}
	isNew := source.IsNew()
	users, err := open(source, create)
	if err != nil {
		return err
	}
	defer users.Close()
	if isNew {
		fmt.Fprintln(os.Stderr, "ringserve: made a new database in", source.File)
	}
	err = work(users, name)
	switch {
	case errors.Is(err, store.ErrTaken):
		return fmt.Errorf("%s: %w; choose another, or use ringserve user passwd", name, err)
	case errors.Is(err, store.ErrNoUser):
		return fmt.Errorf("%s: %w; ringserve user list shows them", name, err)
	case errors.Is(err, store.ErrUnavailable):
		return fmt.Errorf("--accounts: %w; mend that, and try again", err)
	}
	return err
}

func open(source store.Source, create bool) (*store.Store, error) {
	if source.File != "" && !create {
		if _, err := os.Lstat(source.File); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("--accounts: there is no %s; check the path, or make it with ringserve user add", source.File)
		}
	}
	if err := source.MakeFiles(-1); err != nil {
		return nil, err
	}
	users, err := store.Open(source, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	if _, err := users.Connect(); err != nil {
		users.Close()
		return nil, err
	}
	return users, nil
}
