package respond

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

// This file has LOCK and UNLOCK, from sections 9.10 and 9.11 of RFC 4918.

var (
	errWholeOrItself = &refusedWrite{http.StatusBadRequest, "Depth must be 0 or infinity"}
	errNoToken       = &refusedWrite{http.StatusBadRequest, "UNLOCK needs a Lock-Token"}
	errEmptyLock     = &refusedWrite{http.StatusBadRequest, "LOCK needs a body, or an If field with the lock to refresh"}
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
	if len(q.ifField) == 0 {
		return errEmptyLock
	}
	l, found := q.service.WebDAV.locks.Refresh(q.placeOf(q.name), q.holder, dav.ParseTimeout(r.Header.Get("Timeout")))
	if !found {
		return errNoRefresh
	}
	describeLock(r, q.View, q.Target(q.name), l).Send(w, http.StatusOK)
	return nil
}

func (q *writeRequest) unlock(w http.ResponseWriter, r *http.Request) error {
	tree, name, err := q.open(site.Change, q.name)
	if err != nil {
		return err
	}
	existing, _ := tree.Stat(name) // What cannot be examined counts as missing, so that its lock can still be released.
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
		}
	}
	if !found {
		return errNotLocked
	}
	if err := q.meetsConditions(existing); err != nil {
		return err
	}
	locks.Release(token)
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
