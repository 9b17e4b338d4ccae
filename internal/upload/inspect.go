package upload

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// Usage returns the bytes that may still be written in the tree, and those of its file system that may not.
func (t *Tree) Usage() (room, used int64, known bool) {
	free, total, err := t.top.Space()
	if err != nil || total == 0 {
		return 0, 0, false
	}
	room, _ = t.space.room(t.top) // It is zero after an error.
	return room, total - free, true
}

// CheckFolderOf returns ErrNoFolder unless the folder of a name exists.
func (t *Tree) CheckFolderOf(name string) error {
	p, err := t.locate(name, nil)
	if err == nil {
		p.close()
	}
	return err
}

// CheckBeneath asks allows about everything beneath a name, as Guard.Allows is asked, and changes nothing.
// Unlike a removal, it passes over unfinished uploads and does not refuse links.
func (t *Tree) CheckBeneath(name string, allows func(name string) error) error {
	p, err := t.locate(name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	return p.checkBeneath(allows)
}

func (p position) checkBeneath(allows func(name string) error) error {
	info, err := p.test(nil)
	if err != nil || info.Kind != Folder || allows == nil {
		return err
	}
	count := 0
	return visitBeneath(p.folder, p.base, "", func(name string) error {
		count++
		if count > MaxEntries || strings.Count(name, "/") >= maxDepth {
			return ErrTooMany
		}
		return allows(name)
	})
}

func visitBeneath(parent Node, base, name string, visit func(name string) error) error {
	folder, err := openChild(parent, base)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNoFolder) || errors.Is(err, ErrSpecial) {
		return nil
	} else if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Entries(func(child string, mayBeFolder bool) error {
		if IsStaged([]byte(child)) {
			return nil
		}
		if err := visit(path.Join(name, child)); err != nil || !mayBeFolder {
			return err
		}
		return visitBeneath(folder, child, path.Join(name, child), visit)
	})
}
