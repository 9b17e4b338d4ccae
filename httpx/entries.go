package httpx

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"syscall"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/folder"
)

// A reader is folder.Read, or a way to share its result.
type reader func(ctx context.Context, root *conn.Root, name string) (*folder.Contents, error)

// An opened is a folder that a view may list. It is used off the loop.
type opened struct {
	*view
	name, path []byte // In the URL, and beneath the root.
	mount      *mount
	contents   *folder.Contents
	mounts     []string // Its children that are mounts, or lead to one.
	partial    bool     // A child was protected.
}

// A child is an entry that the view may have, or could after signing in.
type child struct {
	*folder.Entry
	name, path []byte // They last until the next child.
	actual     []byte // Where path really leads.
	mounted    bool   // Only its name is known.
	locked     bool
}

func (v *view) openFolder(ctx context.Context, name []byte, read reader) (*opened, error) {
	m, rest := v.site.mountFor(name)
	o := &opened{view: v, name: name, path: v.locate(nil, m, rest), mount: m, mounts: v.site.mountsIn(name)}
	if err := v.checkAsked(name, m, o.path); err != nil {
		return nil, err
	}
	if m.unavailable() {
		return nil, errUnavailable
	}
	var err error = syscall.ENOENT // The root of one file is no folder to list.
	if m.only == "" {
		o.contents, err = read(ctx, m.root, string(o.path))
	}
	switch {
	case err == nil:
		return o, v.checkReach(m, o.path, []byte(o.contents.Real), true)
	case isMissing(err) && len(o.mounts) > 0: // It exists only on the way to a mount.
		o.contents = &folder.Contents{Real: string(o.path)}
		return o, nil
	case errors.Is(err, fs.ErrPermission) || isMissing(err):
		return nil, v.checkFailure(m, o.path, err)
	}
	return nil, err
}

// children yields them in order, each after the very checks that a request for it would meet.
func (o *opened) children(yield func(child) bool) {
	var c child
	for e := range o.merged() {
		c = child{
			Entry: e, mounted: e.Dir && slices.Contains(o.mounts, e.Name), actual: append(c.actual[:0], e.Real...),
			name: appendChild(append(c.name[:0], o.name...), e.Name), path: appendChild(append(c.path[:0], o.path...), e.Name),
		}
		if !e.Link {
			c.actual = appendChild(append(c.actual, o.contents.Real...), e.Name)
		}
		if !o.site.shows(c.name) || o.site.routeFor(c.name, e.Dir) != nil || len(c.path) >= syscall.PathMax {
			continue
		}
		err := o.checkChild(o.mount, &c)
		o.partial = o.partial || errors.Is(err, errProtected)
		// A protected folder is named, so that people can find their way to signing in.
		c.locked = errors.Is(err, errProtected) && e.Dir && slices.Contains(o.site.protected, string(c.name))
		if (err == nil || c.locked) && !yield(c) {
			return
		}
	}
}

// checkChild applies the checks that a request would meet to a child of a folder in m.
func (v *view) checkChild(m *mount, c *child) error {
	if c.mounted {
		return v.checkFolderName(c.name)
	}
	if err := v.checkAsked(c.name, m, c.path); err != nil {
		return err
	}
	return v.checkReach(m, c.path, c.actual, c.Dir)
}

// checkFolderName is checkAsked for a name in any mount.
func (v *view) checkFolderName(name []byte) error {
	m, rest := v.site.mountFor(name)
	return v.checkAsked(name, m, v.locate(nil, m, rest))
}

// merged puts the mounts among the entries, in place of any that they hide.
func (o *opened) merged() iter.Seq[*folder.Entry] {
	return func(yield func(*folder.Entry) bool) {
		var mounts []*folder.Entry
		for _, name := range slices.Compact(slices.Sorted(slices.Values(o.mounts))) {
			mounts = append(mounts, &folder.Entry{Name: name, Dir: true})
		}
		slices.SortFunc(mounts, folder.Compare)
		for i := range o.contents.Entries {
			e := &o.contents.Entries[i]
			for ; len(mounts) > 0 && folder.Compare(mounts[0], e) <= 0; mounts = mounts[1:] {
				if !yield(mounts[0]) {
					return
				}
			}
			if !slices.Contains(o.mounts, e.Name) && !yield(e) {
				return
			}
		}
		for _, m := range mounts {
			if !yield(m) {
				return
			}
		}
	}
}
