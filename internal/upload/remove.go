package upload

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// MaxEntries limits what one removal or move may cover.
const MaxEntries = 100_000

// ErrTooMany is the error for a folder that is beyond MaxEntries or maxDepth.
var ErrTooMany = fmt.Errorf("the folder holds more than %d names, or is more than %d deep; take its parts one at a time", MaxEntries, maxDepth)

// A Guard says whether an existing name may be changed. Each field may be nil.
type Guard struct {
	Condition Condition

	// Allows is asked about everything beneath a folder, by its name relative to that, before anything changes.
	// A move asks again about its source, just before the rename.
	Allows func(name string) error
}

// An entry is something that a removal or a move covers.
type entry struct {
	name string // It is relative to what was named, and empty for that itself.
	Info

	// paused names the kept files in a folder, which nobody had open. They end if the folder is removed or moved.
	paused []string

	condition Condition // If it is set, the entry is removed only while it holds.
}

// Remove removes a file, or a folder with all in it, and returns when that is on disk.
func (t *Tree) Remove(name string, guard Guard) error {
	p, err := t.locateExisting(name)
	if err != nil {
		return err
	}
	defer p.close()
	entries, err := p.survey(guard)
	switch {
	case err != nil:
		return err
	case len(entries) == 0:
		return fs.ErrNotExist
	}
	return p.remove(entries, guard.Condition)
}

// survey lists the name and all beneath it, each folder before its entries. It lists nothing for a missing name.
func (p position) survey(guard Guard) ([]entry, error) {
	info, err := p.test(guard.Condition)
	if err == nil {
		err = p.tree.permit(p.name, info, true)
	}
	if err != nil || info.Kind == Missing {
		return nil, err
	}
	s := surveyor{allows: guard.Allows}
	err = s.take(p.folder, p.base, entry{Info: info})
	return s.entries, err
}

type surveyor struct {
	entries []entry
	allows  func(name string) error
}

// take lists an entry, and all that is beneath it.
func (s *surveyor) take(parent Node, base string, e entry) error {
	if e.isMountPoint {
		return ErrSpecial
	}
	s.entries = append(s.entries, e)
	if e.Kind == Folder {
		return s.enter(parent, base, e)
	}
	return nil
}

func (s *surveyor) enter(parent Node, base string, e entry) error {
	if above, err := parent.Stat(); err != nil {
		return err
	} else if above.Device != e.Device {
		return ErrSpecial
	}
	folder, err := parent.OpenFolder(base)
	if err != nil {
		return err
	}
	defer folder.Close()
	index := len(s.entries) - 1
	return folder.Entries(func(child string, _ bool) (err error) {
		if strings.HasPrefix(child, keptPrefix) {
			s.entries[index].paused = append(s.entries[index].paused, child)
			err = checkUnused(folder, child)
		} else {
			err = s.add(folder, child, path.Join(e.name, child))
		}
		if errors.Is(err, fs.ErrNotExist) && IsStaged([]byte(child)) {
			return ErrInUse // It has just been published or discarded.
		}
		return err
	})
}

func (s *surveyor) add(folder Node, base, name string) error {
	switch {
	case base == stateFolder: // The folder is the top of another tree.
		return ErrInUse
	case IsStaged([]byte(base)):
		return removeUnused(folder, base, func(Info) bool { return strings.HasPrefix(base, temporaryPrefix) })
	case len(s.entries) > MaxEntries || strings.Count(name, "/") >= maxDepth:
		return ErrTooMany
	case s.allows != nil:
		if err := s.allows(name); err != nil {
			return err
		}
	}
	info, err := position{folder: folder, base: base}.test(nil)
	if err != nil || info.Kind == Missing {
		return err
	}
	return s.take(folder, base, entry{name: name, Info: info})
}

// remove removes only what the survey has checked. A name that was added since then keeps its folder, with ENOTEMPTY.
func (p position) remove(entries []entry, condition Condition) error {
	if err := p.endPaused(entries); err != nil {
		return err
	}
	for _, e := range slices.Backward(entries[1:]) {
		if err := p.tree.unlink(path.Join(p.name, e.name), e.Kind, e.condition); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if entries[0].Kind == Folder {
		condition = nil // Emptying the folder has changed its time.
	}
	if err := p.unlinkIf(entries[0].Kind, condition); err != nil {
		return err
	}
	return p.sync()
}

func (p position) unlinkIf(kind Kind, condition Condition) error {
	return withLock(func() error {
		if _, err := p.test(condition); err != nil {
			return err
		}
		return p.folder.Remove(p.base, kind)
	}, p.folder)
}

// endPaused removes the kept files that a survey has found. Their records are cleared when they are next read.
func (p position) endPaused(entries []entry) error {
	for _, e := range entries {
		for _, name := range e.paused {
			in, err := p.tree.locate(path.Join(p.name, e.name, "any"), nil)
			if err != nil {
				return err
			}
			err = removeUnused(in.folder, name, func(Info) bool { return true })
			in.close()
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// unlink takes the folder's lock only if there is a condition.
func (t *Tree) unlink(name string, kind Kind, condition Condition) error {
	p, err := t.locate(name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	if condition != nil {
		return p.unlinkIf(kind, condition)
	}
	return p.folder.Remove(p.base, kind)
}
