package cli

import (
	"errors"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
)

// hiddenPassword is printed in place of a password.
const hiddenPassword = "xxxxx"

// A Credential is a value of --auth.
type Credential struct{ Name, Password string }

// String leaves out the password.
func (c Credential) String() string { return c.Name + ":" + hiddenPassword }

// Credentials is a repeatable flag. Its errors never quote a value, in which a password could be anywhere.
type Credentials []Credential

func (c *Credentials) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, c, func(text string) (Credential, error) {
		typed, password, _ := strings.Cut(text, ":")
		name, err := store.Name(typed)
		switch {
		case password == "" || strings.ContainsFunc(password, unicode.IsControl):
			err = errors.New("write NAME:PASSWORD, with a password that is not empty and has no control characters")
		case password == hiddenPassword:
			err = errors.New(hiddenPassword + " is what ringserve check prints in place of a password; give the real one")
		}
		return Credential{name, password}, err
	})
}
