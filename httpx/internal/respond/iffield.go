package respond

import (
	"net/http"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

// This file has WebDAV's If field, from section 10.4 of RFC 4918.

// restoredTimeout is for a lock that was taken again after a reload, until its client refreshes it.
const restoredTimeout = 10 * time.Minute

// readIf takes the tokens that a user submits, and takes their locks again if a reload has lost them.
func (q *writeRequest) readIf(r *http.Request) (err error) {
	if q.service.WebDAV == nil {
		return nil
	}
	q.holder.User = q.User
	if q.ifField, err = dav.ParseIf(strings.Join(r.Header.Values("If"), " ")); err != nil || len(q.ifField) == 0 {
		return err
	}
	q.taggedName = func(url string) ([]byte, error) {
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
		if name, err := q.taggedName(url); err == nil {
			q.restoreLock(name, token)
		}
	}
	return nil
}

// restoreLock takes a lost lock again. If it cannot, the If field does not hold, so it reports no error.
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
		name, err := q.taggedName(url)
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
		if current := q.validatorsOf(name, info); current != nil {
			state.ETag = current.ETag()
		}
		state.Locks = q.service.WebDAV.locks.Covering(q.placeOf(name))
		return state
	})
}
