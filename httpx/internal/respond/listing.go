package respond

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/files"
)

// These limits are for each file system, so that one that hangs delays only its own requests.
const (
	maxListings = 1024 // Each costs a goroutine, and a quarter of a MiB if its client stalls.
	maxReadings = 8
	maxLayouts  = 2
)

// maxFolderMemory is the memory of all the folders and archives that are being read or sent.
const maxFolderMemory = 256 << 20

// A filesystem holds the pools for one file system's work off the loops.
type filesystem struct {
	handlers *bridge.Pool
	readings *share.Group[readingKey, *folder.Contents]
	layouts  *share.Group[layoutKey, *archive.Archive]
}

type readingKey struct {
	root *files.Root
	name string
}

// noDevice stands for a file system that is not known.
const noDevice = 0

func (s *Service) filesystem(device uint64) *filesystem {
	known, ok := s.filesystems.Load(device)
	if !ok {
		known, _ = s.filesystems.LoadOrStore(device, &filesystem{
			bridge.NewPool(maxListings),
			share.NewGroup[readingKey, *folder.Contents](maxReadings, &s.FolderMemory),
			share.NewGroup[layoutKey, *archive.Archive](maxLayouts, &s.FolderMemory),
		})
	}
	return known.(*filesystem)
}

func (f *filesystem) read(ctx context.Context, root *files.Root, name string) (*folder.Contents, error) {
	return f.readings.Get(ctx, readingKey{root, name}, func(ctx context.Context) (*folder.Contents, error) { return folder.Read(ctx, root, name) })
}

// A folderRequest is what the handlers for a listing and an archive need.
type folderRequest struct {
	*site.View
	*filesystem
	service *Service
	name    []byte
	json    bool
}

func (f *folderRequest) list(w http.ResponseWriter, r *http.Request) {
	authorizeOptionally(f.View, w, r)
	o, err := f.OpenFolder(r.Context(), f.name, f.read)
	if err != nil {
		f.fail(w, err)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	vary := "Accept"
	if f.Site.HasProtected() {
		vary = "Accept, Authorization, Cookie"
	}
	w.Header().Set("Vary", vary)
	write := page.HTML
	if f.json || prefersJSON(r.Header.Values("Accept")) {
		write = page.JSON
	}
	listed := f.describe(o)
	listed.Look, listed.Prefix = f.service.Look, authz.PublicURLOf(r).Prefix
	if listed.ShowsReadme {
		f.addReadme(&listed)
	}
	write(w, listed)
}

// describe offers only the links that the client can follow.
func (f *folderRequest) describe(o *site.Folder) page.Folder {
	listed := page.Folder{Name: string(f.name), Archive: f.Offers(&o.Target).Archive, Digests: f.service.Digests != nil}
	listed.SignIn, listed.User, listed.SignOut = f.Account()

	// A signed link to this one URL gives no access to the entries, so they are checked without a
	// grant.
	next, link := f.View, f.Terms.Link
	namesOnly := link != nil && link.Folder == ""
	if namesOnly {
		next = f.Detached()
		next.Grant = site.Grant{}
		listed.Notice = "This link shows only the names of protected files. To download them, ask for a link to the whole folder."
		listed.Archive = listed.Archive && next.Check(site.Read, &o.Target) == nil
	}
	if link != nil {
		listed.Query = link.Query
		listed.CanList = func(name string) bool {
			// A folder link offers no way out of its folder, so a program that mirrors it stays there.
			return (namesOnly || f.CoversName([]byte(name))) && next.Check(site.Read, next.Target([]byte(name))) == nil
		}
	}
	listed.Rows = func(yield func(page.Row) bool) {
		for c := range o.Children {
			row := f.row(o, c)
			row.NoLink = namesOnly && next.Check(site.Read, c.Target) != nil
			if !yield(row) {
				return
			}
		}
	}
	return listed
}

func (f *folderRequest) row(o *site.Folder, c site.Child) page.Row {
	row := page.Row{Name: c.Name, Dir: c.Dir, Locked: c.Locked, Unreadable: c.Unreadable && !c.Locked}
	if !c.Locked && !c.Mounted {
		row.Size, row.Modified = c.Size, c.ModTime()
	}
	if digests := f.service.Digests; digests != nil && !c.Dir && !c.Unreadable {
		if sum, known := digests.Want(c.Version, o.Mount.Root, c.Target.Path); known {
			row.Digest = sum[:]
		}
	}
	return row
}

// prefersJSON compares only types that are named explicitly, since */* is every program's default.
func prefersJSON(accept []string) bool {
	weights := map[string]float64{}
	for choice := range strings.SplitSeq(strings.Join(accept, ","), ",") {
		if kind, parameters, err := mime.ParseMediaType(choice); err == nil {
			weights[kind], err = strconv.ParseFloat(parameters["q"], 64)
			if err != nil {
				weights[kind] = 1
			}
		}
	}
	return weights["application/json"] > weights["text/html"]
}

func (f *folderRequest) fail(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, context.Canceled):
		panic(http.ErrAbortHandler)
	case isAny(err, folder.ErrTooMany, archive.ErrTooMany, share.ErrTooLarge):
		failHandler(w, http.StatusForbidden, err)
	case errors.Is(err, share.ErrBusy):
		failHandler(w, http.StatusServiceUnavailable, err)
	default:
		failHandler(w, statusOf(err, f.name, f.service.Log), nil)
	}
}
