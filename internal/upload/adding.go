package upload

import (
	"errors"
	"io/fs"
)

// The rights on a name depend on its whole path, which a move of any folder above it changes. So a move checks a
// folder's names once more just before it renames the folder, and a name is added only if its folder is still
// where it was found. A lock on the device keeps those two steps apart, within one process.

// add runs change, which puts a file or a new folder at the position.
func (p position) add(change func() error) error { return p.addLocked(false, change) }

// addAlone is add for a change that moves a folder. Nothing else is added on the device meanwhile.
func (p position) addAlone(change func() error) error { return p.addLocked(true, change) }

// addLocked must not be given a change that waits for a folder's lock, since its holder may be waiting here.
func (p position) addLocked(alone bool, change func() error) error {
	folder, err := p.folder.Stat()
	if err != nil {
		return err
	}
	if lock := &p.tree.space.locksOf(folder.Device).adding; alone {
		lock.Lock()
		defer lock.Unlock()
	} else {
		lock.RLock()
		defer lock.RUnlock()
	}
	if err := p.tree.checkFolderIs(p.name, folder); err != nil {
		return err
	}
	return change()
}

// checkFolderIs returns ErrNoFolder unless a name is in the given folder.
func (t *Tree) checkFolderIs(name string, folder Info) error {
	p, err := t.locate(name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	now, err := p.folder.Stat()
	if err == nil && !now.sameAs(folder) {
		return ErrNoFolder
	}
	return err
}

// checkStillAtPath returns ErrChanged if the position's folder has been moved since it was opened.
func (p position) checkStillAtPath() error {
	folder, err := p.folder.Stat()
	if err == nil {
		err = p.tree.checkFolderIs(p.name, folder)
	}
	if errors.Is(err, ErrNoFolder) {
		return ErrChanged
	}
	return err
}

func (p position) makeFolder(mode fs.FileMode) error {
	return p.add(func() error { return p.folder.MakeFolder(p.base, mode) })
}
