package respond

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

// This file has LOCK, UNLOCK and the If field, from sections 9.10, 9.11 and 10.4 of RFC 4918.

// restoredTimeout is for a lock that was taken again after a reload, until its client refreshes it.
const restoredTimeout = 10 * time.Minute

var (
	errWholeOrItself = &refusedWrite{http.StatusBadRequest, "Depth must be 0 or infinity"}
	errNoToken       = &refusedWrite{http.StatusBadRequest, "UNLOCK needs a Lock-Token"}
	errNoRefresh     = &refusedWrite{http.StatusPreconditionFailed, "a LOCK without a body must name this user's lock in its If field"}
	errNotLocked     = &refusedWrite{http.StatusConflict, "that token is not of a lock on this name"}
	errOthersLock    = &refusedWrite{http.StatusForbidden, "that lock is another user's"}
)

// isDeep reads the Depth of a LOCK or a COPY.
func isDeep(r *http.Request) (bool, error) {
	depth := strings.ToLower(cmp.Or(r.Header.Get("Depth"), "infinity"))
	if depth != "0" && depth != "infinity" {
		return false, errWholeOrItself
	}
	return depth != "0", nil
}

func (q *writeRequest) placeOf(name []byte) string { return q.Target(name).Place() }

// lock needs the right to change, which no stranger and no link has. So only users can keep others from writing.
func (q *writeRequest) lock(w http.ResponseWriter, r *http.Request) error {
	tree, name, err := q.open(site.Change, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	asked, err := dav.ReadLock(r.Body)
	if err != nil {
		return err
	}
	existing, err := tree.Stat(name)
	if err == nil {
		err = q.meetsConditions(existing)
	}
	if err != nil {
		return err
	}
	if asked == nil {
		return q.refreshLock(w, r)
	}
	if asked.Deep, err = isDeep(r); err != nil {
		return err
	}
	awaitDisk(w)
	taken, err := q.takeLock(q.name, *asked, dav.ParseTimeout(r.Header.Get("Timeout")))
	if err != nil {
		return err
	}
	status := http.StatusOK
	if existing.Kind == upload.Missing {
		status, q.holder.Tokens = http.StatusCreated, append(q.holder.Tokens, taken.Token)
		if err := q.makeEmpty(); err != nil {
			q.service.WebDAV.locks.Release(taken.Token)
			return err
		}
	}
	w.Header().Set("Lock-Token", "<"+taken.Token+">")
	describeLock(r, q.View, q.Target(q.name), taken).Send(w, status)
	return nil
}

// takeLock needs the right to change all that the lock covers.
func (q *writeRequest) takeLock(name []byte, l dav.Lock, timeout time.Duration) (dav.Lock, error) {
	tree, relative, err := q.open(site.Change, name)
	if err != nil {
		return l, err
	}
	defer tree.Close()
	if l.Deep {
		if err := tree.CheckBeneath(relative, q.mayBeneath(name, site.Change)); err != nil {
			return l, err
		}
	}
	l.Place, l.User = q.placeOf(name), q.User
	return q.service.WebDAV.locks.Take(l, timeout)
}

// makeEmpty makes the file that a lock on a missing name stands for. It leaves one that has appeared meanwhile.
func (q *writeRequest) makeEmpty() error {
	if q.folder {
		return errPutFolder
	}
	tree, name, err := q.open(site.Add, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	staged, err := tree.Stage(name, upload.Options{Condition: mustBeMissing})
	if err == nil {
		defer staged.Close()
		_, err = staged.Publish(mustBeMissing, time.Time{})
	}
	if errors.Is(err, upload.ErrChanged) {
		return nil
	}
	return err
}

func mustBeMissing(existing upload.Info) error {
	if existing.Kind != upload.Missing {
		return upload.ErrChanged
	}
	return nil
}

func (q *writeRequest) refreshLock(w http.ResponseWriter, r *http.Request) error {
	l, found := q.service.WebDAV.locks.Refresh(q.placeOf(q.name), q.holder, dav.ParseTimeout(r.Header.Get("Timeout")))
	if !found {
		return errNoRefresh
	}
	describeLock(r, q.View, q.Target(q.name), l).Send(w, http.StatusOK)
	return nil
}

func (q *writeRequest) unlock(w http.ResponseWriter, r *http.Request) error {
	tree, _, err := q.open(site.Change, q.name)
	if err != nil {
		return err
	}
	tree.Close()
	locks, token := q.service.WebDAV.locks, strings.Trim(r.Header.Get("Lock-Token"), "<>")
	if token == "" {
		return errNoToken
	}
	_, found := locks.Lost(token, q.placeOf(q.name))
	for _, l := range locks.Covering(q.placeOf(q.name)) {
		if l.Token == token && l.User != q.User {
			return errOthersLock
		} else if l.Token == token {
			found = true
			locks.Release(token)
		}
	}
	if !found {
		return errNotLocked
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// describeLock returns a lock that covers a target, as a view sees it.
func describeLock(r *http.Request, v *site.View, t *site.Target, l dav.Lock) dav.ActiveLock {
	root := rootOf(l, t)
	return dav.ActiveLock{Lock: l, RootHref: hrefOf(r, root, len(root) < len(t.Name)), Own: v.Authorized && v.User == l.User}
}

// rootOf returns the name of a lock that is on a target or above it. That is the target's own if the site has no other.
func rootOf(l dav.Lock, t *site.Target) []byte {
	root, _ := strings.CutSuffix(string(t.Name), strings.TrimPrefix(t.Place(), l.Place))
	return []byte(root)
}

// readIf takes the tokens that a user submits, and takes their locks again if a reload has lost them.
func (q *writeRequest) readIf(r *http.Request) (err error) {
	if q.service.WebDAV == nil {
		return nil
	}
	q.holder.User = q.User
	if q.ifField, err = dav.ParseIf(strings.Join(r.Header.Values("If"), " ")); err != nil || len(q.ifField) == 0 {
		return err
	}
	q.taggedNames = func(url string) ([]byte, error) {
		if url == "" {
			return q.name, nil
		}
		return nameAt(r, url)
	}
	if !q.isUser() {
		return nil
	}
	for url, token := range q.ifField.Tokens {
		q.holder.Tokens = append(q.holder.Tokens, token)
		if name, err := q.taggedNames(url); err == nil {
			q.restoreLock(name, token)
		}
	}
	return nil
}

// restoreLock has no error, since the If field is false without the lock.
func (q *writeRequest) restoreLock(name []byte, token string) {
	tree, _, err := q.open(site.Change, name)
	if err != nil {
		return
	}
	tree.Close()
	if l, found := q.service.WebDAV.locks.Lost(token, q.placeOf(name)); found {
		_, _ = q.takeLock(rootOf(l, q.Target(name)), l, restoredTimeout)
	}
}

// meetsIf evaluates the If field. own is what has the request's name.
func (q *writeRequest) meetsIf(own upload.Info) bool {
	return q.ifField.Holds(func(url string) (state dav.State) {
		name, err := q.taggedNames(url)
		if err != nil {
			return state
		}
		info := own
		if string(name) != string(q.name) {
			// What the client may not read counts as missing, so that a condition tells nothing about it.
			source, err := q.openSource(name)
			if err != nil && !site.IsMissing(err) {
				return state
			} else if err == nil {
				source.Close()
			}
			info = source.Info
		}
		if info.Kind != upload.Missing {
			state.ETag = plan.Stored(info.Size, info.ModTime).ETag()
		}
		state.Locks = q.service.WebDAV.locks.Covering(q.placeOf(name))
		return state
	})
}

// guardLocks makes every change in a tree respect the locks, whichever method makes it. top is the tree's place.
func (q *writeRequest) guardLocks(tree *upload.Tree, top string) {
	tree.Permit = func(name string, existing upload.Info, removes bool) bool {
		changesFolder := removes || existing.Kind == upload.Missing
		return q.service.WebDAV.locks.Allows(q.holder, path.Join(top, name), changesFolder, removes && existing.Kind == upload.Folder)
	}
}

// releaseLocks ends the locks on the request's name, which has been deleted or moved.
func (q *writeRequest) releaseLocks() {
	if q.service.WebDAV != nil {
		q.service.WebDAV.locks.ReleaseWithin(q.placeOf(q.name))
	}
}
