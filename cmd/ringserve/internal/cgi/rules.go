package cgi

import (
	"os"
	"path/filepath"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
)

const (
	read  = ll.AccessFSReadFile | ll.AccessFSReadDir
	run   = read | ll.AccessFSExecute
	write = read | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveFile | ll.AccessFSRemoveDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSMakeSym | ll.AccessFSMakeFifo

	// fileRights are the only rights that Landlock accepts for a path that is not a folder.
	fileRights = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSExecute
)

// systemPaths holds patterns for the paths that shells, Perl, Python and git need, besides SystemSettings.
var systemPaths = map[landlock.AccessFSSet][]string{
	run:   {"/bin", "/lib*", "/usr/bin", "/usr/lib*", "/usr/local/bin", "/usr/local/lib*"},
	read:  {"/usr/share", "/usr/local/share", "/dev/zero", "/dev/random", "/dev/urandom"},
	write: {os.DevNull},
}

// SystemSettings returns the parts of /etc that programs may read, some of which may be
// missing. The rest of it and /usr/local/etc hold secrets. The sandbox allows a file and
// not its name, so one that is replaced is readable again only in a new process.
func SystemSettings() []string {
	return append(expand("/etc/ld-musl-*.path", "/etc/python3*"),
		"/etc/ld.so.cache", "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
		"/etc/nsswitch.conf", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf",
		"/etc/mime.types", "/etc/ssl/openssl.cnf", "/etc/perl", "/etc/gitconfig", "/etc/gitattributes",
	)
}

func expand(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		paths = append(paths, matches...)
	}
	return paths
}

// Rules returns what the sandbox must allow for the programs in dirs to run, to read what is
// readable, and to change what is writable. It must be called after Open.
func (g *Gateway) Rules(dirs, readable, writable []string) []landlock.Rule {
	change := write | sandbox.MoveAccess()
	rules := allow(nil, run, dirs...)
	rules = allow(rules, read, SystemSettings()...)
	rules = allow(rules, read, readable...)
	rules = allow(rules, change, writable...)
	rules = allow(rules, change, g.tempLock.Name())
	for access, patterns := range systemPaths {
		rules = allow(rules, access, expand(patterns...)...)
	}
	return rules
}

// allow appends a rule for each path that exists.
func allow(rules []landlock.Rule, access landlock.AccessFSSet, paths ...string) []landlock.Rule {
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			rules = append(rules, sandbox.PathAccess(access, path))
		default:
			rules = append(rules, sandbox.PathAccess(access&fileRights, path))
		}
	}
	return rules
}
