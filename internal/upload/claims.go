package upload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

// The state folder is at the top of a tree, and holds the records. Each unfinished upload also has a claim,
// which is an empty file whose name is enough to count it against its owner's limits.
const (
	stateFolder  = stagedPrefix + "state"
	claimsFolder = "claims"
)

// A quota limits one owner's unfinished uploads in a tree. One upload alone may exceed the bytes.
type quota struct{ uploads, gibibytes int64 }

var (
	userQuota     = quota{1000, 4096}
	strangerQuota = quota{100, 64}
)

// maxClaims is the number of unfinished uploads in a tree at which strangers are refused, whatever their address.
const maxClaims = 10_000

// ErrQuota is wrapped by the error for an upload that would exceed its owner's limits.
var ErrQuota = errors.New("too much is unfinished")

type state struct{ records, claims Node }

func (t *Tree) openState(create bool) (s state, err error) {
	open := func(parent Node, name string) (Node, error) {
		folder, err := parent.OpenFolder(name)
		if !create || !errors.Is(err, fs.ErrNotExist) {
			return folder, err
		}
		if err := parent.MakeFolder(name, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		return parent.OpenFolder(name)
	}
	if s.records, err = open(t.top, stateFolder); err == nil {
		s.claims, err = open(s.records, claimsFolder)
	}
	return s, err
}

func (s state) close() {
	for _, folder := range []Node{s.records, s.claims} {
		if folder != nil {
			_ = folder.Close()
		}
	}
}

// ownerID is equal for the uploads that share a quota.
func (t Terms) ownerID() string {
	if t.Stranger {
		return idOf("stranger " + t.Owner)
	}
	return idOf("user " + t.Owner)
}

func (u *Resumable) claimName() string { return fmt.Sprintf("%s-%d-%s", u.ownerID(), u.Length, u.id) }

func parseClaim(name string) (ownerID string, length int64, id string) {
	ownerID, rest, _ := strings.Cut(name, "-")
	digits, id, _ := strings.Cut(rest, "-")
	length, _ = strconv.ParseInt(digits, 10, 64)
	return ownerID, length, id
}

func (u *Resumable) openClaim() (Node, error) {
	return u.state.claims.OpenFile(u.claimName(), os.O_RDWR, 0)
}

// claim counts the upload against its owner's limits. Before it refuses, it clears the owner's uploads that cannot go on.
func (u *Resumable) claim() error {
	err := withLock(u.addClaim, u.state.claims)
	if errors.Is(err, ErrQuota) {
		u.tree.clearClaims(context.Background(), u.state, u.ownerID(), time.Now())
		err = withLock(u.addClaim, u.state.claims)
	}
	return err
}

func (u *Resumable) addClaim() error {
	limit, owner := userQuota, u.ownerID()
	if u.Stranger {
		limit = strangerQuota
	}
	var all, own int64
	room := limit.gibibytes<<30 - u.Length
	err := u.state.claims.Entries(func(name string, _ bool) error {
		all++
		if ownerID, length, _ := parseClaim(name); ownerID == owner {
			own, room = own+1, max(room, -1)-length
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case own >= limit.uploads || own > 0 && room < 0:
		return fmt.Errorf("%w: this client may have %d unfinished uploads, of %d GiB together; finish or cancel one", ErrQuota, limit.uploads, limit.gibibytes)
	case u.Stranger && all >= maxClaims:
		return fmt.Errorf("%w: this folder has %d unfinished uploads", ErrQuota, all)
	}
	claim, err := u.state.claims.OpenFile(u.claimName(), os.O_RDWR|os.O_CREATE|os.O_EXCL, recordMode)
	if err != nil {
		return err
	}
	return claim.Close()
}

// clearClaims removes the claims of uploads that are over, for one owner or, with "", for all.
func (t *Tree) clearClaims(ctx context.Context, s state, owner string, now time.Time) {
	_ = s.claims.Entries(func(name string, _ bool) error {
		if ownerID, _, id := parseClaim(name); isID(id) && (owner == "" || ownerID == owner) && t.isOver(id, now) {
			_ = s.claims.Remove(name, File)
		}
		return ctx.Err()
	})
}

// isOver reports whether an upload is finished or gone. It removes one that has expired, unless a request holds it.
func (t *Tree) isOver(id string, now time.Time) bool {
	u, err := t.find(id)
	if err != nil {
		return errors.Is(err, ErrGone)
	}
	defer u.Close()
	if locked, _ := u.file.TryLock(); !locked {
		return false
	}
	err = u.settle(now)
	return errors.Is(err, ErrGone) || err == nil && u.Finished()
}

// Expire removes the resumable uploads that have expired at the given time. It reads only the state folder.
func (t *Tree) Expire(ctx context.Context, now time.Time) {
	s, err := t.openState(false)
	defer s.close()
	if err != nil {
		return
	}
	_ = s.records.Entries(func(id string, _ bool) error {
		// What is left of such an upload is a damaged record.
		if info, _ := s.records.Lookup(id); info.Kind == File && now.Sub(info.ModTime) > lifetime && t.isOver(id, now) {
			_ = s.records.Remove(id, File)
		}
		return ctx.Err()
	})
	t.clearClaims(ctx, s, "", now)
}

// IsOrphan is for Sweep. It reports whether a kept file has no record. It must be old as well,
// since its record may be in a tree that lies within this one.
func (t *Tree) IsOrphan(k Kept) bool {
	if time.Since(k.ModTime) <= lifetime {
		return false
	}
	u, err := t.find(k.ID)
	if err == nil {
		u.Close()
	}
	return errors.Is(err, ErrGone)
}
