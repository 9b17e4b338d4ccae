package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// An Account is the user and groups that a process serves as.
type Account struct {
	name     string
	uid, gid int
	groups   []int
}

// LookUp reads USER or USER:GROUP, by name or number. A number need not have a name, as in a container.
func LookUp(text string) (*Account, error) {
	name, group, _ := strings.Cut(text, ":")
	found, err := user.Lookup(name)
	if err != nil && isID(name) {
		found, err = user.LookupId(name)
		if err != nil {
			found, err = &user.User{Uid: name, Gid: name}, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--user: there is no user %q; make one with useradd --system, or use nobody", name)
	}
	if named, err := user.LookupGroup(group); err == nil {
		group = named.Gid
	} else if group != "" && !isID(group) {
		return nil, fmt.Errorf("--user: there is no group %q; leave it out for the user's own", group)
	}

	a := &Account{name: text, uid: id(found.Uid), gid: id(cmp.Or(group, found.Gid))}
	others, _ := found.GroupIds() // A user without a name has none.
	for _, other := range others {
		a.groups = append(a.groups, id(other))
	}
	return a, nil
}

// UID returns the account's user id.
func (a *Account) UID() int { return a.uid }

func isID(text string) bool {
	n, err := strconv.ParseUint(text, 10, 32)
	return err == nil && n < 1<<32-1 // To the kernel, all ones means "no change".
}

func id(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Assume makes the process run as the account. It does nothing for a nil one.
func (a *Account) Assume() error {
	if a == nil || os.Getuid() == a.uid && os.Geteuid() == a.uid && os.Getegid() == a.gid {
		return nil
	}
	err := syscall.Setgroups(a.groups)
	if err == nil {
		err = syscall.Setgid(a.gid)
	}
	if err == nil {
		err = syscall.Setuid(a.uid)
	}
	if err != nil {
		return fmt.Errorf("--user: cannot become %s: %w; start as root, or leave the flag out", a.name, err)
	}
	return nil
}
