package upload

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// A Staged is a file that is being written, and has not got its name yet. It must be closed.
type Staged struct {
	tree       *Tree
	name       string // What it will be called.
	stagedName string
	file       Node
	made       []string // The folders that were made for it.

	kept, reserved, published bool
	checkedAt                 int64
	syncErr                   error
}

// Options say how a file is staged. Each may be zero.
type Options struct {
	// Condition is tested before anything is made. Publish must be given it too.
	Condition Condition

	MakeFolders bool

	// KeepAs is an ID under which the file outlasts Close and the process, for Resume. It has at most 128 bytes and no slash.
	KeepAs string

	withheld fs.FileMode // The file gets none of these permissions.
}

// Stage makes an empty file for a name.
func (t *Tree) Stage(name string, options Options) (*Staged, error) {
	s := &Staged{tree: t, name: name, stagedName: temporaryPrefix + rand.Text(), kept: options.KeepAs != ""}
	if s.kept {
		if !isID(options.KeepAs) {
			return nil, ErrBadName
		}
		s.stagedName = keptPrefix + options.KeepAs
	}
	existing, err := t.Stat(name)
	if err == nil {
		err = s.testReplaceable(existing, options.Condition)
	}
	if err != nil {
		return nil, err
	}
	mode := fileMode &^ options.withheld
	if existing.Kind == File {
		mode &= existing.Mode | 0o600 // A private file stays private.
	}
	// Another upload that fails removes the empty folders that it made, which this one may have just entered.
	for range 3 {
		if err = s.create(mode, options.MakeFolders); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrNoFolder) {
			break
		}
	}
	if err == nil {
		_, err = s.Room()
	}
	if err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}

func (s *Staged) testReplaceable(existing Info, condition Condition) error {
	switch {
	case existing.Kind == Other:
		return ErrSpecial
	case existing.Kind == Folder:
		return ErrIsFolder
	case condition != nil:
		if err := condition(existing); err != nil {
			return err
		}
	}
	return s.tree.permit(s.name, existing, false)
}

func (s *Staged) create(mode fs.FileMode, makeFolders bool) error {
	var made *[]string
	if makeFolders {
		made = &s.made
	}
	p, err := s.tree.locate(s.name, made)
	if err != nil {
		return err
	}
	defer p.close()
	return s.open(p.folder, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
}

// open opens and locks the file. The folder's lock keeps a sweep from finding it between the two.
func (s *Staged) open(folder Node, flags int, mode fs.FileMode) error {
	return withLock(func() error {
		file, err := folder.OpenFile(s.stagedName, flags, mode)
		if err != nil {
			return err
		}
		if locked, err := file.TryLock(); !locked {
			_ = file.Close()
			return cmp.Or(err, ErrInUse)
		}
		s.file = file
		return nil
	}, folder)
}

// Resume opens a file that was staged with KeepAs, in the folder of name. It returns ErrInUse
// while any process has the file open, and fs.ErrNotExist if there is none.
func (t *Tree) Resume(name, id string) (*Staged, error) {
	p, err := t.locate(name, nil)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if !isID(id) {
		return nil, fs.ErrNotExist
	}
	s := &Staged{tree: t, name: name, stagedName: keptPrefix + id, kept: true}
	if err := s.open(p.folder, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	return s, nil
}

// Content returns the file, for reading and writing.
func (s *Staged) Content() Node { return s.file }

// File is Content for a tree on the real file system.
func (s *Staged) File() *os.File { return s.file.(hostNode).File }

// Fill writes all of r from the file's start, within the free space.
func (s *Staged) Fill(r io.Reader) error {
	w, buffer := io.NewOffsetWriter(s.file, 0), make([]byte, 128<<10)
	for written := int64(0); ; {
		n, err := io.CopyBuffer(w, io.LimitReader(r, checkInterval), buffer)
		written += n
		if err := cmp.Or(err, s.CheckSpace(written)); err != nil || n < checkInterval {
			return err
		}
	}
}

// syncFile never tries again after a failure, since the kernel then counts the lost pages as written.
func (s *Staged) syncFile() error {
	if s.syncErr == nil {
		s.syncErr = s.file.Sync()
	}
	return s.syncErr
}

// Sync puts what has been written on disk, with the staged name. It is for kept files.
// If the file's own sync fails, Close removes it.
func (s *Staged) Sync() error {
	if err := s.syncFile(); err != nil {
		return err
	}
	p, err := s.tree.locate(s.name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	return p.sync()
}

// A Result describes a published file.
type Result struct {
	Info
	Replaced bool
}

// Publish gives the file its name, if the condition holds, and returns when both are on disk. If modTime is zero,
// the time is now, which is finer than the kernel's own. It is advanced if the old file has the same time and size.
func (s *Staged) Publish(condition Condition, modTime time.Time) (result Result, err error) {
	p, err := s.tree.locate(s.name, nil)
	if err != nil {
		return result, err
	}
	defer p.close()
	if result.Info, err = s.finish(p.folder, modTime); err != nil {
		return result, err
	}
	mustDiffer := true
	rename := func() error {
		existing, err := p.test(func(existing Info) error { return s.testReplaceable(existing, condition) })
		if err != nil {
			return err
		}
		if mustDiffer && existing.isAlike(result.Info) {
			return errAlike
		}
		result.Replaced = existing.Kind != Missing
		return p.add(func() error { return p.folder.Rename(s.stagedName, p.folder, p.base, result.Replaced) })
	}
	err = withLock(rename, p.folder)
	for errors.Is(err, errAlike) {
		mustDiffer = advanceTime(p.folder, s.stagedName)
		if result.Info, err = s.syncAndStat(); err != nil {
			return result, err
		}
		err = withLock(rename, p.folder)
	}
	if err != nil {
		return result, err
	}
	s.published = true
	return result, p.sync()
}

// finish puts the complete file on disk.
func (s *Staged) finish(folder Node, modTime time.Time) (Info, error) {
	if modTime.IsZero() {
		modTime = time.Now()
	}
	if !s.reserved {
		if _, err := s.Room(); err != nil {
			return Info{}, err
		}
	}
	// Some file systems give every file to one owner, and then refuse to set a time. The kernel's own time will do there.
	if err := folder.SetModTime(s.stagedName, modTime); errors.Is(err, fs.ErrNotExist) {
		return Info{}, ErrNoFolder // The folder has been moved, and another has its name.
	}
	return s.syncAndStat()
}

func (s *Staged) syncAndStat() (Info, error) {
	if err := s.syncFile(); err != nil {
		return Info{}, err
	}
	return s.file.Stat()
}

// Close releases the file. Unless it is published or kept, it is discarded.
func (s *Staged) Close() {
	if !s.published && (!s.kept || s.syncErr != nil) {
		s.Discard()
	} else if s.file != nil {
		_ = s.file.Close()
		s.file = nil
	}
}

// Discard removes an unpublished file, even a kept one, and the folders that were made for it if they are
// empty. What it cannot remove is left to a sweep.
func (s *Staged) Discard() {
	if s.file != nil {
		if p, err := s.tree.locate(s.name, nil); err == nil {
			_ = p.folder.Remove(s.stagedName, File)
			p.close()
		}
		_ = s.file.Close()
	}
	for _, name := range slices.Backward(s.made) {
		_ = s.tree.unlink(name, Folder, nil)
	}
	s.file, s.made = nil, nil
}
