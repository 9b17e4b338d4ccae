package upload

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

var (
	ErrOverlap = errors.New("the source and the destination are the same, or one holds the other")
	ErrChanged = errors.New("another request has changed it meanwhile")
)

// An End is the source or the destination of a move.
type End struct {
	Tree *Tree
	Name string
	Guard
}

// Move renames a file or a folder, and returns when that is on disk. A file replaces a file atomically. Anything
// else at the destination is removed first. Where the kernel cannot rename, Move copies and then removes.
func Move(from, to End) (replaced bool, err error) {
	m := move{fromGuard: from.Guard, toGuard: to.Guard}
	if m.from, err = from.Tree.locateExisting(from.Name); err != nil {
		return false, err
	}
	defer m.from.close()
	if m.to, err = to.Tree.locate(to.Name, nil); err != nil {
		return false, err
	}
	defer m.to.close()
	if err := m.survey(); err != nil {
		return false, err
	}
	return len(m.old) > 0, m.run()
}

type move struct {
	from, to           position
	fromGuard, toGuard Guard
	moved, old         []entry
	sameFolder         bool
	mayBeAlike         bool // The source's time cannot be advanced.
}

// survey compares inodes, since two trees may reach one place by different names.
func (m *move) survey() (err error) {
	if m.moved, err = m.from.survey(m.fromGuard); err != nil || len(m.moved) == 0 {
		return cmp.Or(err, fs.ErrNotExist)
	}
	if m.old, err = m.to.survey(m.toGuard); err != nil {
		return err
	}
	source, sourceErr := m.from.folder.Stat()
	target, targetErr := m.to.folder.Stat()
	m.sameFolder = source.sameAs(target)
	holds := func(entries []entry, info Info) bool {
		return slices.ContainsFunc(entries, func(e entry) bool { return e.sameAs(info) })
	}
	if holds(m.old, m.moved[0].Info) || holds(m.moved, target) {
		return ErrOverlap
	}
	return cmp.Or(sourceErr, targetErr)
}

func (m *move) run() error {
	if err := m.from.endPaused(m.moved); err != nil {
		return err
	}
	if len(m.old) > 0 && (m.old[0].Kind == Folder || m.moved[0].Kind == Folder) {
		if err := m.to.remove(m.old, m.toGuard.Condition); err != nil {
			return err
		}
		m.toGuard.Condition = mustBe(Info{})
	}
	folders := []Node{m.from.folder, m.to.folder}
	if m.sameFolder {
		folders = folders[:1]
	} else if err := m.to.sync(); err != nil { // The rename must not reach the disk before the destination's folders.
		return err
	}
	err := withLock(m.rename, folders...)
	for errors.Is(err, errAlike) {
		m.mayBeAlike = !advanceTime(m.from.folder, m.from.base)
		err = withLock(m.rename, folders...)
	}
	switch {
	case errors.Is(err, syscall.EXDEV): // It is another mount, or the first version of Landlock.
		return m.copyAndRemove()
	case err != nil:
		return err
	}
	if err := m.to.sync(); err != nil || m.sameFolder {
		return err
	}
	return m.from.sync()
}

// mustBe returns the condition that a name is still what it was.
func mustBe(before Info) Condition {
	return func(now Info) error {
		if now.sameAs(before) || now.Kind == Missing && before.Kind == Missing {
			return nil
		}
		return ErrChanged
	}
}

// mustBeUnchanged is mustBe, and also compares a file's size and time. An inode's number alone does not
// show a write in place, and a new file may get the number of a deleted one.
func mustBeUnchanged(before Info) Condition {
	return func(now Info) error {
		if before.Kind == File && !now.isAlike(before) {
			return ErrChanged
		}
		return mustBe(before)(now)
	}
}

func (m *move) rename() error {
	source, err := m.from.test(mustBe(m.moved[0].Info))
	if err != nil {
		return err
	}
	m.moved[0].Info = source // Its time may have been advanced.
	existing, err := m.to.test(m.toGuard.Condition)
	if err != nil {
		return err
	}
	if !m.mayBeAlike && existing.isAlike(source) {
		return errAlike
	}
	rename := func() error { return m.from.folder.Rename(m.from.base, m.to.folder, m.to.base, existing.Kind == File) }
	if source.Kind == File {
		return m.to.add(rename)
	}
	return m.to.addAlone(func() error {
		if err := m.from.checkStillAtPath(); err != nil {
			return err
		}
		if err := m.from.checkBeneath(m.fromGuard.Allows); err != nil {
			return err
		}
		return rename()
	})
}

// copyAndRemove removes nothing until every copy is on disk.
func (m *move) copyAndRemove() error {
	for _, e := range m.moved {
		var err error
		if e.Kind == Folder {
			err = m.to.tree.makeFolder(path.Join(m.to.name, e.name), folderMode&^e.withheld())
		} else {
			err = m.copyFile(e)
		}
		if err != nil {
			return err
		}
	}
	for i := range m.moved {
		e := &m.moved[i]
		e.condition = mustBeUnchanged(e.Info)
		now, err := m.from.tree.Stat(path.Join(m.from.name, e.name))
		if err := cmp.Or(err, e.condition(now)); err != nil {
			return err
		}
	}
	return m.from.remove(m.moved, m.moved[0].condition)
}

// withheld returns the permissions that the group and others lack, and must lack on a copy.
func (e entry) withheld() fs.FileMode { return 0o077 &^ e.Mode }

func (m *move) copyFile(e entry) error {
	p, err := m.from.tree.locate(path.Join(m.from.name, e.name), nil)
	if err != nil {
		return err
	}
	defer p.close()
	source, err := p.folder.OpenFile(p.base, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	condition := mustBe(Info{})
	if e.name == "" {
		condition = m.toGuard.Condition
	}
	staged, err := m.to.tree.Stage(path.Join(m.to.name, e.name), Options{Condition: condition, withheld: e.withheld()})
	if err != nil {
		return err
	}
	defer staged.Close()
	if err := staged.Reserve(e.Size); err != nil {
		return err
	}
	if err := staged.Fill(io.NewSectionReader(source, 0, e.Size)); err != nil {
		return err
	}
	// The copy has the size that the survey found, so a copy of another version would be cut or padded.
	copied, err := source.Stat()
	if err := cmp.Or(err, mustBeUnchanged(e.Info)(copied)); err != nil {
		return err
	}
	_, err = staged.Publish(condition, e.ModTime)
	return err
}
