package store

import (
	"fmt"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
)

// Allowance is what a confined process needs to use the database.
func (s Source) Allowance() sandbox.Allowance {
	allow := func(what string, rules ...landlock.Rule) sandbox.Allowance {
		return sandbox.Allowance{Reason: "--accounts widens it to " + what, Rules: rules}
	}
	switch {
	case s.File != "":
		return allow("writing the database", sandbox.PathAccess(ll.AccessFSReadFile|ll.AccessFSWriteFile|ll.AccessFSTruncate, s.Files()...).IgnoreIfMissing())
	case s.socket != "":
		return allow("the sockets in the database's folder", sandbox.SocketsBeside(s.socket))
	case !s.NeedsFiles():
		return allow(fmt.Sprint("connecting to port ", s.port), landlock.ConnectTCP(s.port))
	}
	return allow(fmt.Sprint("DNS and connecting to port ", s.port), append(sandbox.DNS(), landlock.ConnectTCP(s.port))...)
}

// ResolverFiles returns the files by which the server's name is looked up, if it has one.
func (s Source) ResolverFiles() []string {
	if s.host == "" || !s.NeedsFiles() {
		return nil
	}
	return sandbox.ResolverFiles()
}
