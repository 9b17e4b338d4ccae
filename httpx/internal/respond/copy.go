package respond

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/upload"
)

var (
	errCopyBeneath = &refusedWrite{http.StatusForbidden, "the folder holds something that this client may not read or list"}
	errCopyUser    = &refusedWrite{http.StatusForbidden, "only a user may copy"}
	errCopyLink    = &refusedWrite{http.StatusForbidden, "the source is not served"}
)

// A source is a file or a folder that is open for reading.
type source struct {
	upload.Info
	file   *os.File
	target *site.Target
}

func (s source) Close() { _ = s.file.Close() }

// openSource opens any name that a GET could.
func (q *writeRequest) openSource(name []byte) (source, error) {
	file, target, err := q.OpenToRead(name, q.host)
	if isAny(err, files.ErrSymlink, files.ErrSpecialFile, syscall.ELOOP, syscall.EACCES) {
		return source{}, errCopyLink
	} else if err != nil {
		return source{}, err
	}
	info, err := upload.Host(file).Stat()
	if err != nil {
		_ = file.Close()
		return source{}, err
	}
	return source{info, file, target}, nil
}

// A copying is the state of one COPY (RFC 4918 section 9.8).
type copying struct {
	*writeRequest
	to          upload.End
	destination []byte
	place       string // The destination's path on disk.

	entries []copyEntry // Each folder comes before what it holds.
	size    int64
}

// A copyEntry is a file or a folder that a COPY will make.
type copyEntry struct {
	name     string // It is relative to the source, and empty for the source itself.
	isFolder bool
}

// copy checks everything before it changes anything. It needs a user, since a stranger could fill the disk without sending a byte.
func (q *writeRequest) copy(w http.ResponseWriter, r *http.Request) (err error) {
	if !q.isUser() {
		if q.refusal != nil {
			return site.ErrProtected
		}
		return errCopyUser
	}
	c := &copying{writeRequest: q}
	if c.destination, err = destinationOf(r); err != nil {
		return err
	}
	if c.to.Tree, c.to.Name, err = q.open(site.Add, c.destination); err != nil {
		return err
	}
	defer c.to.Tree.Close()
	c.place = q.placeOf(c.destination)
	if c.to.Guard, err = q.destinationGuard(r, c.destination); err != nil {
		return err
	}
	awaitDisk(w)
	ctx, cancel := context.WithTimeout(r.Context(), diskTimeout)
	defer cancel()
	select {
	case q.service.WebDAV.copies <- struct{}{}:
		defer func() { <-q.service.WebDAV.copies }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.survey(ctx, r); err != nil {
		return err
	}
	replaced, err := c.run(ctx)
	if err == nil {
		acknowledge(w, replaced)
	}
	return err
}

// survey lists what is to be copied, and checks it.
func (c *copying) survey(ctx context.Context, r *http.Request) error {
	from, err := c.openSource(c.name)
	if err != nil {
		return err
	}
	from.Close()
	isFolder := from.Kind == upload.Folder
	deep, err := isDeep(r)
	switch {
	case isFolder && err != nil: // A file's Depth is ignored (section 10.2).
		return err
	case c.folder && !isFolder:
		return errNotAFolder
	case dav.IsWithin(c.place, from.target.Place()):
		return upload.ErrOverlap
	}
	if err := cmp.Or(c.meetsConditions(from.Info), c.add(copyEntry{"", isFolder}, from.target, from.Size)); err != nil {
		return err
	}
	if isFolder && deep {
		if err := c.addFolder(ctx, "", nil); err != nil {
			return err
		}
	}
	if room, _, known := c.to.Tree.Usage(); known && c.size > room {
		return upload.ErrNoSpace
	}
	return nil
}

func (c *copying) add(e copyEntry, t *site.Target, size int64) error {
	switch {
	case dav.IsWithin(t.Place(), c.place):
		return upload.ErrOverlap
	case len(c.entries) > upload.MaxEntries:
		return upload.ErrTooMany
	case !e.isFolder && size > c.service.Uploads.maxSize:
		return c.tooLarge()
	case !e.isFolder:
		c.size += min(size, 1<<62-c.size) // Sparse files could overflow the sum.
	}
	c.entries = append(c.entries, e)
	if err := upload.CheckName(path.Join(c.to.Name, e.name)); err != nil {
		return err
	}
	return c.mayBeneath(c.destination, site.Add)(e.name)
}

// addFolder adds what a listing of a folder shows. above has the places of the folders on the way,
// since a link to one of those is left out, as in an archive.
func (c *copying) addFolder(ctx context.Context, name string, above []string) error {
	ctx, release := context.WithCancel(ctx) // The folder's memory is charged until then.
	defer release()
	o, err := c.OpenFolder(ctx, site.AppendChild(bytes.Clone(c.name), name), c.service.filesystem(noDevice).read)
	if errors.Is(err, syscall.EACCES) || err == nil && (!c.Offers(&o.Target).Listing || o.Unsearchable()) {
		return errCopyBeneath
	} else if err != nil {
		return err
	}
	above = append(above, o.Place())
	for child := range o.Children {
		if child.Locked || child.Unreadable {
			return errCopyBeneath
		}
		if slices.Contains(above, child.Target.Place()) {
			continue
		}
		e := copyEntry{path.Join(name, child.Name), child.Dir}
		err := c.add(e, child.Target, child.Size)
		if err == nil && e.isFolder {
			err = c.addFolder(ctx, e.name, above)
		}
		if err != nil {
			return err
		}
	}
	if o.Partial || o.Refused {
		return errCopyBeneath
	}
	return nil
}

// run replaces a file by a file atomically. Anything else at the destination is removed first.
func (c *copying) run(ctx context.Context) (replaced bool, err error) {
	existing, err := c.to.Tree.Stat(c.to.Name)
	if err != nil {
		return false, err
	}
	replaced, condition := existing.Kind != upload.Missing, c.to.Condition
	if replaced && (existing.Kind == upload.Folder || c.entries[0].isFolder) {
		if err := c.to.Tree.Remove(c.to.Name, c.to.Guard); err != nil {
			return false, err
		}
		c.service.WebDAV.locks.ReleaseBeneath(c.place)
	}
	for _, e := range c.entries {
		if e.isFolder {
			err = c.to.Tree.MakeFolder(path.Join(c.to.Name, e.name))
		} else {
			err = c.copyFile(ctx, e.name, condition)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return false, err
		}
		condition = mustBeMissing
	}
	return replaced, nil
}

func (c *copying) copyFile(ctx context.Context, name string, condition upload.Condition) error {
	from, err := c.openSource(site.AppendChild(bytes.Clone(c.name), name))
	if err != nil {
		return err
	}
	defer from.Close()
	if from.Kind != upload.File || from.Size > c.service.Uploads.maxSize {
		return upload.ErrChanged
	}
	staged, err := c.to.Tree.Stage(path.Join(c.to.Name, name), upload.Options{Condition: condition})
	if err != nil {
		return err
	}
	defer staged.Close()
	if err := staged.Reserve(from.Size); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, from.Close)() // That ends the reading.
	if err := staged.Fill(io.NewSectionReader(from.file, 0, from.Size)); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if now, err := from.file.Stat(); err != nil || now.Size() != from.Size || !now.ModTime().Equal(from.ModTime) {
		return upload.ErrChanged
	}
	_, err = staged.Publish(condition, from.ModTime)
	return err
}
