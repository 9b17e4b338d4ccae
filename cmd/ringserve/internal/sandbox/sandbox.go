// Package sandbox drops the privileges that a serving process does not need. This cannot be undone. It
// must happen before the rings are created, because a ring's threads keep the credentials that they
// started with.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/ringserve/ringserve/internal/engines"
)

const read = ll.AccessFSReadFile | ll.AccessFSReadDir

// A Policy lists the access that a process keeps. Its paths are those from before any chroot.
type Policy struct {
	Account *Account // If it is nil, the user does not change.
	Jail    string   // The new root folder, if any.
	Loops   int      // How many loops will run in the sandbox.
	Off     bool     // Landlock is not used.

	Trees    []string // Readable, with all beneath them.
	Unlisted []string // Folders whose files can be read, though not listed.
	More     []Allowance
}

// An Allowance widens the sandbox.
type Allowance struct {
	Reason string // Such as "--cgi widens it to running programs".
	Rules  []landlock.Rule
}

// Enter confines every thread. It returns the version of Landlock in force, or zero.
func Enter(p Policy) (abi int, err error) {
	engines.Prepare(p.Loops)
	_ = time.Local.String() // The first use reads the zone's file.

	abi, _ = ll.LandlockGetABIVersion()
	if p.Off || abi < 1 {
		abi = 0
	} else if err := restrict(p.rules()); err != nil {
		return 0, err
	}
	if p.Jail != "" {
		if err := errors.Join(syscall.Chroot(p.Jail), os.Chdir("/")); err != nil {
			return 0, fmt.Errorf("--chroot: cannot enter %s: %w; start as root, with --user", p.Jail, err)
		}
	}
	return abi, p.Account.Assume()
}

// Restrict leaves every thread of a process that needs no ring with only what the rules allow.
func Restrict(rules []landlock.Rule) error {
	if abi, _ := ll.LandlockGetABIVersion(); abi > 0 {
		if err := restrict(rules); err != nil {
			return err
		}
	}
	_ = ForbidNewRings() // Like Landlock, seccomp is used where the kernel has it.
	return nil
}

func restrict(rules []landlock.Rule) error {
	keepOpenOn9P(rules)
	if err := landlock.V11.BestEffort().Restrict(rules...); err != nil {
		return fmt.Errorf("cannot enter the sandbox: %w; --no-sandbox serves without it", err)
	}
	return nil
}

func (p Policy) rules() []landlock.Rule {
	rules := []landlock.Rule{PathAccess(read, p.Trees...), PathAccess(ll.AccessFSReadFile, p.Unlisted...)}
	for _, allowance := range p.More {
		rules = append(rules, allowance.Rules...)
	}
	return rules
}

// AnyFile allows reading every file, for links that may lead anywhere.
func AnyFile(reason string) Allowance {
	return Allowance{reason, []landlock.Rule{PathAccess(read, "/")}}
}

// Writable allows making, writing, renaming and removing files and folders beneath some folders.
// It allows no link, device or socket to be made, and nothing to be run.
func Writable(reason string, folders ...string) Allowance {
	const access = read | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSRemoveFile | ll.AccessFSRemoveDir
	return Allowance{reason, []landlock.Rule{PathAccess(access|MoveAccess(), folders...)}}
}

// MoveAccess returns the right to move files between folders, or no right under the first version of
// Landlock. If that version is asked for the right, the library enforces nothing at all.
func MoveAccess() landlock.AccessFSSet {
	if abi, _ := ll.LandlockGetABIVersion(); abi < 2 {
		return 0
	}
	return ll.AccessFSRefer
}

// Port allows binding one TCP port.
func Port(reason string, port int) Allowance {
	return Allowance{reason, []landlock.Rule{landlock.BindTCP(uint16(port))}}
}

// SocketsBeside allows connecting to the Unix sockets in the nearest folder above path that exists. A
// server that restarts makes a new socket, which a rule for the old one would not allow.
func SocketsBeside(path string) landlock.Rule {
	for {
		path = filepath.Dir(path)
		if _, err := os.Stat(path); err == nil || path == "/" {
			return PathAccess(ll.AccessFSResolveUnix, path)
		}
	}
}
