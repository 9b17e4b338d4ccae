package upload

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The umask narrows these. No file is ever executable.
const (
	fileMode   = 0o664
	folderMode = 0o775
)

var (
	ErrNoFolder = errors.New("the folder for it does not exist")
	ErrExists   = errors.New("that name exists already")
	ErrIsFolder = errors.New("that name is a folder")
	ErrSpecial  = errors.New("links, devices and mount points are never written through, replaced, moved or removed")
	ErrInUse    = errors.New("an unfinished upload is using it")
	ErrHeld     = errors.New("it is locked, and this request is not from the lock's user with its token")
	ErrLocked   = errors.New("another program keeps the folder locked")
)

// A Tree is a folder in which names may be changed. A name is relative to it, with no slash at either end.
// One goroutine may use it at a time.
type Tree struct {
	// Permit, if it is set, may refuse any change with ErrHeld, after the change's own condition. removes is set if the name
	// and all beneath it goes, or is the destination of a move.
	Permit func(name string, existing Info, removes bool) bool

	top   Node
	space *Space
}

// NewTree takes over top.
func NewTree(top Node, space *Space) *Tree { return &Tree{top: top, space: space} }

func (t *Tree) permit(name string, existing Info, removes bool) error {
	if t.Permit != nil && !t.Permit(name, existing, removes) {
		return ErrHeld
	}
	return nil
}

// Close must come after that of the tree's staged files.
func (t *Tree) Close() { _ = t.top.Close() }

// A Condition decides whether a change may be made, given what has the name now. It may be called more than once.
// The last call and the change are atomic among the users of this package.
type Condition func(existing Info) error

// Stat describes a name. One whose folder does not exist is Missing too.
func (t *Tree) Stat(name string) (Info, error) {
	p, err := t.locate(name, nil)
	if errors.Is(err, ErrNoFolder) {
		return Info{}, nil
	} else if err != nil {
		return Info{}, err
	}
	defer p.close()
	return p.folder.Lookup(p.base)
}

// CheckVacant returns ErrExists if a name exists, and ErrNoFolder if its folder does not.
func (t *Tree) CheckVacant(name string) error {
	p, err := t.locate(name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	info, err := p.folder.Lookup(p.base)
	if info.Kind != Missing {
		return ErrExists
	}
	return err
}

// MakeFolder makes one folder, and returns when that is on disk.
func (t *Tree) MakeFolder(name string) error { return t.makeFolder(name, folderMode) }

func (t *Tree) makeFolder(name string, mode fs.FileMode) error {
	p, err := t.locate(name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	if _, err := t.space.room(p.folder); err != nil {
		return err
	}
	if err := t.permit(name, Info{}, false); err != nil {
		return err
	}
	if err := p.makeFolder(mode); errors.Is(err, fs.ErrExist) {
		return ErrExists
	} else if err != nil {
		return err
	}
	return p.sync()
}

// SetModTime sets the time of a file or a folder, if the condition holds. A zero time only tests that.
func (t *Tree) SetModTime(name string, when time.Time, condition Condition) error {
	p, err := t.locateExisting(name)
	if err != nil {
		return err
	}
	defer p.close()
	return withLock(func() error {
		existing, err := p.test(condition)
		if err == nil {
			err = t.permit(name, existing, false)
		}
		if err != nil || when.IsZero() {
			return err
		}
		return p.folder.SetModTime(p.base, when)
	}, p.folder)
}

// A position is the open folder that holds a name.
type position struct {
	tree       *Tree
	folder     Node
	name, base string
}

// locate opens the folder of a name. Unless made is nil, it makes missing folders and appends their names to it.
func (t *Tree) locate(name string, made *[]string) (position, error) {
	return t.walk(name, made, func(Node) error { return nil })
}

// locateExisting is locate for a name that must exist, so a missing folder gives fs.ErrNotExist.
func (t *Tree) locateExisting(name string) (position, error) {
	p, err := t.locate(name, nil)
	if errors.Is(err, ErrNoFolder) {
		err = fs.ErrNotExist
	}
	return p, err
}

// walk is locate, and calls leave with each folder above the name's own.
func (t *Tree) walk(name string, made *[]string, leave func(Node) error) (position, error) {
	segments := strings.Split(name, "/")
	if slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) || IsStaged([]byte(name)) {
		return position{}, ErrBadName
	}
	last := len(segments) - 1
	folder, err := t.top.OpenFolder(".") // A descriptor of its own has a lock of its own.
	for i := 0; i < last && err == nil; i++ {
		parent := folder
		if err = leave(parent); err == nil {
			folder, err = openChild(parent, segments[i])
		}
		if made != nil && errors.Is(err, fs.ErrNotExist) {
			missing := position{t, parent, strings.Join(segments[:i+1], "/"), segments[i]}
			if err = missing.makeFolder(folderMode); err == nil {
				*made = append(*made, missing.name)
			}
			if err == nil || errors.Is(err, fs.ErrExist) {
				folder, err = openChild(parent, segments[i])
			}
		}
		_ = parent.Close()
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNoFolder
	}
	return position{t, folder, name, segments[last]}, err
}

func openChild(parent Node, name string) (Node, error) {
	child, err := parent.OpenFolder(name)
	if !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) {
		return child, err
	}
	if info, _ := parent.Lookup(name); info.Kind == Other {
		return nil, ErrSpecial
	}
	return nil, fmt.Errorf("%w: %q is a file", ErrNoFolder, name)
}

func (p position) close() { _ = p.folder.Close() }

// sync puts the folder's entries on disk, and those of the folders above it. Any of them may have been
// made by a request that has not synced it yet, or by a process that was killed before it could.
func (p position) sync() error {
	if err := p.folder.Sync(); err != nil {
		return err
	}
	again, err := p.tree.walk(p.name, nil, Node.Sync)
	if err == nil {
		again.close()
	}
	return err
}

// test returns what has the name, if that may be changed and meets the condition.
func (p position) test(condition Condition) (Info, error) {
	info, err := p.folder.Lookup(p.base)
	switch {
	case err != nil:
		return info, err
	case info.Kind == Other:
		return info, ErrSpecial
	case condition == nil:
		return info, nil
	}
	return info, condition(info)
}
