package site

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/internal/files"
)

// A Reader is folder.Read, or a way to share its result.
type Reader func(ctx context.Context, root *files.Root, name string) (*folder.Contents, error)

// A Folder is one that a view may list. It is used off the loop.
type Folder struct {
	Target
	Contents *folder.Contents
	Partial  bool // Children has left out, or locked, something protected.
	Refused  bool // Children has left out something that a rule keeps from this client.

	view   *View
	mounts *prefixIndex // Its node in the site's index, if a mount is at or beneath it.
}

// A Child is an entry that the view may have, or could after signing in.
type Child struct {
	*folder.Entry
	Target  *Target // It lasts until the next child.
	Mounted bool    // It is a mount or leads to one, so only its name is known.
	Locked  bool    // It is a protected folder, which the view may not enter.
}

// OpenFolder reads the folder of a name, if the view may have it. It blocks.
func (v *View) OpenFolder(ctx context.Context, name []byte, read Reader) (*Folder, error) {
	o := &Folder{Target: *v.Target(name), view: v, mounts: v.Site.own.find(name, mountPoint)}
	if err := v.Check(Read, &o.Target); err != nil {
		return nil, err
	}
	if o.Mount.Unavailable() {
		return nil, errUnavailable
	}
	var err error = syscall.ENOENT // The root of one file is no folder to list.
	if o.Mount.Only == "" {
		o.Contents, err = read(ctx, o.Mount.Root, string(o.Path))
	}
	switch {
	case err == nil:
		o.SetReal([]byte(o.Contents.Real), true)
		return o, v.Check(Read, &o.Target)
	case IsMissing(err) && v.Site.LeadsToMount(name): // It exists only on the way to a mount.
		o.Contents = &folder.Contents{Real: string(o.Path)}
		return o, nil
	case errors.Is(err, fs.ErrPermission) || IsMissing(err):
		return nil, v.CheckFailure(Read, &o.Target, err)
	}
	return nil, err
}

// OpenChild is OpenFolder for an entry of o.
func (o *Folder) OpenChild(ctx context.Context, name string, read Reader) (*Folder, error) {
	return o.view.OpenFolder(ctx, AppendChild(slices.Clone(o.Name), name), read)
}

// SameAs reports whether two folders are one on disk, in the same mount.
func (o *Folder) SameAs(other *Folder) bool {
	return o.Mount == other.Mount && o.Contents.Real == other.Contents.Real
}

// Unsearchable reports whether a folder looks empty because the server lacks its execute
// permission. The kernel then refuses every name in it, whether that exists or not.
func (o *Folder) Unsearchable() bool {
	if len(o.Contents.Entries) > 0 {
		return false
	}
	file, _, err := o.Mount.Root.Open(string(AppendChild(slices.Clone(o.Path), "any")))
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, syscall.EACCES)
}

// Children yields the entries in order, each after the same check that a request for it would meet.
func (o *Folder) Children(yield func(Child) bool) {
	var (
		site     = o.view.Site
		t        Target
		realName []byte
	)
	for e := range o.entries {
		c := Child{Entry: e, Target: &t, Mounted: o.isMounted(e.Name)}
		t.Mount = o.Mount
		t.Name = AppendChild(append(t.Name[:0], o.Name...), e.Name)
		t.Path = AppendChild(append(t.Path[:0], o.Path...), e.Name)
		if !o.view.Shows(t.Name) || site.RouteFor(t.Name, e.Dir) != nil || len(t.Path) >= syscall.PathMax {
			continue
		}
		switch {
		case c.Mounted:
			c.Target = o.view.Target(t.Name)
		case e.Link:
			realName = append(realName[:0], e.Real...)
		default:
			realName = AppendChild(append(realName[:0], o.Contents.Real...), e.Name)
		}
		t.SetReal(realName, e.Dir)
		err := o.view.Check(Read, c.Target)
		protected := errors.Is(err, ErrProtected)
		o.Partial = o.Partial || protected
		o.Refused = o.Refused || errors.Is(err, ErrNotAdmitted)
		// A protected folder is named, so that people can find their way to signing in.
		c.Locked = protected && e.Dir && site.isProtectedPrefix(t.Name)
		if (err == nil || c.Locked) && !yield(c) {
			return
		}
	}
}

// isMounted reports whether a child is a mount, or leads to one.
func (o *Folder) isMounted(name string) bool { return o.mounts.child([]byte(name)).holds(mountPoint) }

// entries yields the folder's entries in order, with the mounts in place of any that they hide.
func (o *Folder) entries(yield func(*folder.Entry) bool) {
	var mounts []*folder.Entry
	for name, child := range o.mounts.eachChild {
		if child.holds(mountPoint) {
			mounts = append(mounts, &folder.Entry{Name: name, Dir: true})
		}
	}
	slices.SortFunc(mounts, folder.Compare)
	for i := range o.Contents.Entries {
		e := &o.Contents.Entries[i]
		for ; len(mounts) > 0 && folder.Compare(mounts[0], e) <= 0; mounts = mounts[1:] {
			if !yield(mounts[0]) {
				return
			}
		}
		if !o.isMounted(e.Name) && !yield(e) {
			return
		}
	}
	for _, m := range mounts {
		if !yield(m) {
			return
		}
	}
}
