package upload

import (
	"context"
	"os"
	"path"
	"strings"
)

// A Kept describes a file that was staged with Options.KeepAs.
type Kept struct {
	Folder, ID string
	Info
}

// Sweep removes the staged files that dead processes have left anywhere in the tree. It asks expired about
// each kept file that nobody has open, and removes those too. expired may be nil. What cannot be read is passed over.
func (t *Tree) Sweep(ctx context.Context, expired func(Kept) bool) {
	sweep(ctx, t.top, "", expired)
}

func sweep(ctx context.Context, folder Node, name string, expired func(Kept) bool) {
	_ = folder.Entries(func(child string, mayBeFolder bool) error {
		id, kept := strings.CutPrefix(child, keptPrefix)
		switch {
		case strings.HasPrefix(child, temporaryPrefix):
			_ = removeUnused(folder, child, func(Info) bool { return true })
		case kept && expired != nil:
			_ = removeUnused(folder, child, func(info Info) bool { return expired(Kept{name, id, info}) })
		case mayBeFolder && child[0] != '.' && strings.Count(name, "/") < maxDepth:
			if inner, err := folder.OpenFolder(child); err == nil {
				sweep(ctx, inner, path.Join(name, child), expired)
				_ = inner.Close()
			}
		}
		return ctx.Err()
	})
}

// checkUnused returns ErrInUse if any process has a staged file open.
func checkUnused(folder Node, name string) error {
	s := &Staged{stagedName: name}
	if err := s.open(folder, os.O_RDWR, 0); err != nil {
		return err
	}
	return s.file.Close()
}

// removeUnused removes a staged file if nobody has it open and mayRemove agrees. Otherwise it returns ErrInUse.
func removeUnused(folder Node, name string, mayRemove func(Info) bool) error {
	s := &Staged{stagedName: name}
	if err := s.open(folder, os.O_RDWR, 0); err != nil {
		return err
	}
	defer s.file.Close()
	if info, err := s.file.Stat(); err != nil || !mayRemove(info) {
		return ErrInUse
	}
	return folder.Remove(name, File)
}
