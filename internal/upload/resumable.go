package upload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"
)

const (
	// lifetime is how long a resumable upload is kept after its last progress.
	lifetime = 24 * time.Hour

	// A holder looks for a waiter every yieldInterval, and may then need a long sync.
	yieldInterval = 200 * time.Millisecond
	takeTimeout   = 30 * time.Second

	recordMode = 0o660
)

var (
	ErrGone       = errors.New("there is no such upload; it may have expired, or have been cancelled")
	ErrBusy       = errors.New("an earlier request has not let go of this upload yet")
	ErrSuperseded = errors.New("a later request has taken over this upload")
)

// A Resumable is an upload that outlasts requests and processes. Its bytes are in a kept file, and a record in
// the tree's state folder says how many of them are on disk. Whoever holds the record's lock may change both.
// It must be closed.
type Resumable struct {
	record
	tree    *Tree
	id      string
	state   state
	file    Node    // The record's.
	staged  *Staged // It is nil until Take, and when the upload is finished.
	removed bool
}

// idOf keeps the secret out of the names on disk.
func idOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:16])
}

// Begin makes an upload that Find returns for the secret, and returns when that is on disk. The caller holds it, as after Take.
func (t *Tree) Begin(secret string, terms Terms, condition Condition) (_ *Resumable, err error) {
	u := &Resumable{record: record{Terms: terms}, tree: t, id: idOf(secret)}
	if u.staged, err = t.Stage(terms.Name, Options{Condition: condition, MakeFolders: true, KeepAs: u.id}); err != nil {
		return nil, err
	}
	if err := u.begin(); err != nil {
		_ = u.Remove()
		u.Close()
		return nil, err
	}
	return u, nil
}

func (u *Resumable) begin() (err error) {
	if room, err := u.staged.Room(); err != nil || u.Length > room {
		return cmp.Or(err, ErrNoSpace)
	}
	if u.state, err = u.tree.openState(true); err != nil {
		return err
	}
	if u.file, err = u.state.records.OpenFile(u.id, os.O_RDWR|os.O_CREATE|os.O_EXCL, recordMode); err != nil {
		return err
	}
	if err := awaitLock(context.Background(), u.file); err != nil {
		return err
	}
	u.MadeFolders = len(u.staged.made)
	if err := u.create(u.file, time.Now()); err != nil {
		return err
	}
	if err := u.claim(); err != nil {
		return err
	}
	return cmp.Or(u.file.Sync(), u.state.claims.Sync(), u.state.records.Sync(), u.staged.Sync())
}

// Find returns an upload of which only the Terms may be used until Take. It disturbs no other request.
func (t *Tree) Find(secret string) (*Resumable, error) { return t.find(idOf(secret)) }

func (t *Tree) find(id string) (_ *Resumable, err error) {
	u := &Resumable{tree: t, id: id}
	if u.state, err = t.openState(false); err == nil {
		u.file, err = u.state.records.OpenFile(id, os.O_RDWR, 0)
	}
	if err == nil {
		u.record, err = readRecord(u.file)
	}
	if err == nil {
		return u, nil
	}
	u.Close()
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrGone
	}
	return nil, err
}

// Take makes the caller the upload's only holder. It asks a holder in any process to stop, by locking the claim while it waits.
func (u *Resumable) Take(ctx context.Context) error {
	if claim, err := u.openClaim(); err == nil {
		defer claim.Close()
		if err := awaitLock(ctx, claim); err != nil {
			return err
		}
	}
	if err := awaitLock(ctx, u.file); err != nil {
		return err
	}
	if err := u.settle(time.Now()); err != nil || u.Finished() {
		return err
	}
	// The last holder may have been killed before it synced the progress that is about to be reported.
	if err := u.save(); err != nil {
		return err
	}
	return u.Rewind()
}

// Watch returns a context that ends with ErrSuperseded when another request waits in Take. stop must be called.
func (u *Resumable) Watch(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	if claim, err := u.openClaim(); err == nil {
		go watchClaim(ctx, claim, cancel)
	}
	return ctx, func() { cancel(nil) }
}

// watchClaim takes over claim, and tests its lock until ctx ends.
func watchClaim(ctx context.Context, claim Node, cancel context.CancelCauseFunc) {
	defer claim.Close()
	ticks := time.Tick(yieldInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if free, err := claim.TryLock(); free {
			claim.Unlock()
		} else if err == nil {
			cancel(ErrSuperseded)
		}
	}
}

// settle reads the record under its lock, and opens the kept file. It removes an upload that cannot go on at the given time.
func (u *Resumable) settle(now time.Time) error {
	info, err := u.state.records.Lookup(u.id)
	if err != nil || info.Kind == Missing { // The last holder may have removed it.
		return cmp.Or(err, ErrGone)
	}
	if u.record, err = readRecord(u.file); err != nil {
		return err
	}
	if !u.Finished() {
		err = u.resume()
	}
	if err == nil && now.After(u.Expires()) {
		err = ErrGone
	}
	if errors.Is(err, ErrGone) {
		_ = u.Remove()
	}
	return err
}

func (u *Resumable) resume() (err error) {
	u.staged, err = u.tree.Resume(u.Name, u.id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return u.recoverPublished()
	case errors.Is(err, ErrNoFolder), errors.Is(err, ErrSpecial):
		return ErrGone
	case errors.Is(err, ErrInUse):
		return ErrBusy
	case err != nil:
		return err
	}
	for folder := path.Dir(u.Name); len(u.staged.made) < u.MadeFolders && folder != "."; folder = path.Dir(folder) {
		u.staged.made = slices.Insert(u.staged.made, 0, folder)
	}
	if info, err := u.staged.file.Stat(); err != nil || info.Size < u.Offset() {
		return cmp.Or(err, ErrGone)
	}
	return nil
}

// recoverPublished finishes an upload whose process died after the rename. Publish has recorded the time that it gave the file.
func (u *Resumable) recoverPublished() error {
	p, err := u.tree.locate(u.Name, nil)
	if err != nil {
		return err
	}
	defer p.close()
	info, err := p.folder.Lookup(p.base)
	if err != nil || info.Kind != File || info.Size != u.Length || info.ModTime.UnixNano() != u.progress.time {
		return cmp.Or(err, ErrGone)
	}
	if err := p.sync(); err != nil {
		return err
	}
	u.markFinished()
	return nil
}

// Offset returns how many bytes are on disk.
func (u *Resumable) Offset() int64 { return u.progress.offset }

// Finished reports whether the file has got its name. An empty upload is published by its maker, before anyone can find it.
func (u *Resumable) Finished() bool { return u.Offset() == u.Length && u.progress.sequence > 0 }

// Removed reports whether this holder has ended the upload.
func (u *Resumable) Removed() bool { return u.removed }

// Expires returns when the upload is removed unless it makes progress.
func (u *Resumable) Expires() time.Time { return time.Unix(0, u.progress.time).Add(lifetime) }

// Staged returns the file of an unfinished upload, which its holder writes from Offset on.
func (u *Resumable) Staged() *Staged { return u.staged }

// Commit puts the bytes before offset on disk, and then records that. It leaves out the upload's
// last byte, since a client takes a full offset to mean that the file is published.
func (u *Resumable) Commit(offset int64) error {
	offset = min(offset, u.Length-1)
	if offset <= u.Offset() {
		return nil
	}
	return u.advance(offset)
}

func (u *Resumable) advance(offset int64) error {
	if u.removed {
		return ErrGone
	}
	if err := u.staged.syncFile(); err != nil {
		_ = u.Remove()
		return err
	}
	u.progress = progress{u.progress.sequence + 1, offset, time.Now().UnixNano()}
	return u.save()
}

// save removes the upload if it fails, since a later sync would not tell what has been lost.
func (u *Resumable) save() error {
	err := cmp.Or(u.writeProgress(u.file), u.file.Sync())
	if err != nil {
		_ = u.Remove()
	}
	return err
}

// Rewind drops the bytes that are not committed.
func (u *Resumable) Rewind() error {
	if u.removed {
		return nil
	}
	if info, err := u.staged.file.Stat(); err != nil || info.Size == u.Offset() {
		return err
	}
	return u.staged.file.Truncate(u.Offset())
}

// Publish gives the file its name when all of it has been written. An error removes the upload, unless a later attempt may succeed.
func (u *Resumable) Publish(condition Condition) (Result, error) {
	if u.Length > 0 {
		if err := u.advance(u.Length - 1); err != nil {
			return Result{}, err
		}
	}
	result, err := u.staged.Publish(condition, time.Unix(0, u.progress.time))
	switch {
	case err == nil:
		u.markFinished()
	case !errors.Is(err, ErrNoSpace) && !errors.Is(err, ErrLocked) && !errors.Is(err, ErrHeld):
		_ = u.Remove()
	}
	return result, err
}

// markFinished needs no sync, since recoverPublished comes to the same result.
func (u *Resumable) markFinished() {
	u.closeStaged()
	u.progress.sequence, u.progress.offset = u.progress.sequence+1, u.Length
	_ = u.writeProgress(u.file)
	_ = u.state.claims.Remove(u.claimName(), File)
}

// Remove ends the upload, and returns when that is on disk. A file that has been published stays.
// The kept file is left for Close to discard, since a write to it may be in flight.
func (u *Resumable) Remove() error {
	u.removed = true
	if u.staged != nil {
		u.staged.kept = false
	}
	if u.file == nil {
		return nil
	}
	_ = u.state.claims.Remove(u.claimName(), File) // A claim without a record is cleared later.
	if err := u.state.records.Remove(u.id, File); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return u.state.records.Sync()
}

func (u *Resumable) closeStaged() {
	if u.staged != nil {
		u.staged.Close()
		u.staged = nil
	}
}

// Close lets the next request take the upload.
func (u *Resumable) Close() {
	u.closeStaged()
	if u.file != nil {
		_ = u.file.Close()
	}
	u.state.close()
}
