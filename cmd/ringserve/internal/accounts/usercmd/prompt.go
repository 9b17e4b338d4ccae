package usercmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
)

// askForPassword reads a password from the terminal or standard input, and returns its hash.
func askForPassword(name string) (string, error) {
	read := readLine
	if term.IsTerminal(int(os.Stdin.Fd())) {
		read = func() (string, error) { return readTwice(name) }
	}
	secret, err := read()
	if err != nil {
		return "", err
	}
	return password.Hash(secret)
}

func readLine() (string, error) {
	line, err := bufio.NewReader(io.LimitReader(os.Stdin, 1024)).ReadString('\n')
	if line == "" || err != nil && !errors.Is(err, io.EOF) {
		return "", errors.New("there is no password on standard input; pipe one in, or run this on a terminal")
	}
	return strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n"), nil
}

// readTwice uses raw mode, where Ctrl-C is a key and so cannot leave the echo off.
func readTwice(name string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // The terminal has gone, if it fails.
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	var typed [2]string
	for i, prompt := range []string{fmt.Sprintf("Password for %s: ", name), "Again: "} {
		typed[i], err = terminal.ReadPassword(prompt)
		if err != nil {
			return "", errors.New("no password was given, so nothing has changed")
		}
		if err := password.Check(typed[i]); err != nil {
			return "", err
		}
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ; try again")
	}
	return typed[0], nil
}
