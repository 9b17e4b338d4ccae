package respond

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

var errSearchBusy = errors.New("the server is too busy to search, so ask again")

// searchLimits bound one search.
type searchLimits struct {
	time                             time.Duration // It includes the wait for a turn.
	results, entries, folders, depth int
}

// searchLimitsFor leaves a search time to answer before its connection counts as idle.
func searchLimitsFor(idleTimeout time.Duration) searchLimits {
	return searchLimits{time: min(5*time.Second, idleTimeout/2), results: 1000, entries: folder.MaxEntries, folders: 50_000, depth: 32}
}

// A search is the handler of ?search. It goes level by level, so one that is cut short has the nearest matches.
type search struct {
	*folderRequest
	searchQuery
	limits searchLimits

	seed    maphash.Seed
	folders []*searchFolder // Those that have been read, and then those that wait.
	entries int
	rows    []page.Row
	cutBy   page.Limit
}

// A searchFolder keeps no path, since there may be many with long ones.
type searchFolder struct {
	parent *searchFolder
	name   string
	depth  int

	// These identify it on disk, once it has been read.
	mount    *site.Mount
	realHash uint64
}

// path returns the folder's path from the top of the search. Unless it is empty, it ends in a slash.
func (d *searchFolder) path() string {
	if d.parent == nil {
		return ""
	}
	return d.parent.path() + d.name + "/"
}

// isOwnAncestor reports whether a link has led back to a folder on the way to d.
func (d *searchFolder) isOwnAncestor() bool {
	for above := d.parent; above != nil; above = above.parent {
		if above.mount == d.mount && above.realHash == d.realHash {
			return true
		}
	}
	return false
}

func (s *search) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	authorizeOptionally(s.View, w, r)
	if s.linkIsForOneURL() {
		failHandler(w, http.StatusForbidden, errNotInLink)
		return
	}
	switch err := s.run(r.Context()); {
	case errors.Is(err, context.DeadlineExceeded):
		failHandler(w, http.StatusServiceUnavailable, errSearchBusy)
	case err != nil:
		s.fail(w, err)
	default:
		listed := s.describeFrame()
		listed.Rows, listed.Search = slices.Values(s.rows), &page.Search{Words: s.text, CutBy: s.cutBy}
		if slices.ContainsFunc(s.rows, func(row page.Row) bool { return row.Changeable }) {
			listed.Writing = &page.Writing{}
		}
		s.folders = nil // The client may be slow.
		w.Header().Set("X-Robots-Tag", "noindex, nofollow")
		s.send(w, r, listed)
	}
}

// run fails only if the top folder cannot be read.
func (s *search) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.limits.time)
	defer cancel()
	select {
	case s.searches <- struct{}{}:
		defer func() { <-s.searches }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.seed, s.folders = maphash.MakeSeed(), []*searchFolder{{}}
	for i := 0; i < len(s.folders); i++ {
		more, err := s.visit(ctx, s.folders[i])
		switch {
		case err != nil && i == 0:
			return err
		case err != nil && ctx.Err() != nil:
			s.cutBy = page.TimeLimit
			return nil
		case err != nil && !isAny(err, syscall.EACCES, syscall.EPERM) && !isNotServed(err):
			s.cutBy = page.UnreadFolder
		case err == nil && !more:
			return nil
		}
	}
	return nil
}

// visit searches one folder, and queues those in it. It reports whether the search may go on.
func (s *search) visit(ctx context.Context, d *searchFolder) (more bool, err error) {
	ctx, release := context.WithCancel(ctx) // The folder's memory is charged until then.
	defer release()
	name, path := s.name, d.path()
	if path != "" {
		name = site.AppendChild(slices.Clone(name), path[:len(path)-1])
	}
	o, err := s.OpenFolder(ctx, name, s.readForSearch)
	if err != nil {
		return false, err
	}
	d.mount, d.realHash = o.Mount, maphash.String(s.seed, o.Contents.Real)
	if d.isOwnAncestor() || !s.Offers(&o.Target).Listing {
		return true, nil
	}
	for c := range o.Children {
		if limit := s.consider(ctx, o, d, c); limit != "" {
			s.cutBy = limit
			return false, nil
		}
	}
	s.entries += len(o.Contents.Entries)
	if s.entries >= s.limits.entries && d != s.folders[len(s.folders)-1] {
		s.cutBy = page.EntryLimit
		return false, nil
	}
	return true, nil
}

// consider adds an entry to the results and to the queue, as it fits. It returns the limit that ends the search, if any.
func (s *search) consider(ctx context.Context, o *site.Folder, d *searchFolder, c site.Child) page.Limit {
	if ctx.Err() != nil {
		return page.TimeLimit
	}
	if s.matches(c.Name, c.Dir) {
		if len(s.rows) == s.limits.results {
			return page.ResultLimit
		}
		row := s.row(o, c)
		row.Within = d.path()
		s.rows = append(s.rows, row)
	}
	switch {
	case !c.Dir || c.Locked || c.Unreadable || !s.Offers(c.Target).Listing:
	case d.depth == s.limits.depth:
		s.cutBy = page.DepthLimit
	case len(s.folders) == s.limits.folders:
		s.cutBy = page.EntryLimit
	default:
		s.folders = append(s.folders, &searchFolder{parent: d, name: c.Name, depth: d.depth + 1})
	}
	return ""
}
