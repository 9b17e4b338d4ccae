package cgi

import (
	"os"
	"path/filepath"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

const (
	read  = ll.AccessFSReadFile | ll.AccessFSReadDir
	run   = read | ll.AccessFSExecute
	write = read | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveFile | ll.AccessFSRemoveDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSMakeSym | ll.AccessFSMakeFifo

	// ofFiles is all that Landlock accepts for what is not a folder.
	ofFiles = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSExecute
)

// system is what shells, Perl, Python and git need, as patterns. It leaves out
// /usr/local/etc and most of /etc, where secrets are kept.
var system = map[landlock.AccessFSSet][]string{
	run: {"/bin", "/lib*", "/usr/bin", "/usr/lib*", "/usr/local/bin", "/usr/local/lib*"},
	read: {
		"/usr/share", "/usr/local/share", "/dev/zero", "/dev/random", "/dev/urandom",
		"/etc/ld.so.cache", "/etc/ld-musl-*.path", "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
		"/etc/nsswitch.conf", "/etc/passwd", "/etc/group", "/etc/mime.types", "/etc/ssl/openssl.cnf",
		"/etc/perl", "/etc/python3*", "/etc/gitconfig", "/etc/gitattributes",
	},
	write: {os.DevNull},
}

// Rules is what the sandbox must allow for the programs in dirs to run, and to change
// what is writable. It is for after Open.
func (g *Gateway) Rules(dirs, writable []string) []landlock.Rule {
	change := landlock.AccessFSSet(write)
	// Version 1 has no moving between folders, and to ask for it would turn Landlock off.
	if abi, _ := ll.LandlockGetABIVersion(); abi > 1 {
		change |= ll.AccessFSRefer
	}
	rules := allow(nil, run, dirs...)
	rules = allow(rules, change, writable...)
	rules = allow(rules, change, g.tempLock.Name())
	for access, patterns := range system {
		for _, pattern := range patterns {
			paths, _ := filepath.Glob(pattern) // The patterns are well formed.
			rules = allow(rules, access, paths...)
		}
	}
	return rules
}

// allow passes over what this system lacks.
func allow(rules []landlock.Rule, access landlock.AccessFSSet, paths ...string) []landlock.Rule {
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			rules = append(rules, landlock.PathAccess(access, path))
		default:
			rules = append(rules, landlock.PathAccess(access&ofFiles, path))
		}
	}
	return rules
}
