package sim_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/upload"
)

const resumedName, resumedContent = "d/e/file", "0123456789"

// A resumingRun is a client that sends one file in parts, and tries a loss of power before each of the server's steps.
type resumingRun struct {
	*crashDisk
	secret       string // It is empty unless the client has an upload.
	acknowledged int64
	violation    error
}

func (d *crashDisk) tree() *upload.Tree { return upload.NewTree(&crashNode{d, d.top}, &upload.Space{}) }

func runResuming(seed uint64, ignoresSyncOf upload.Kind) *resumingRun {
	d := &crashDisk{random: rand.New(rand.NewPCG(seed, 2)), faults: seed%2 == 0, ignoresSyncOf: ignoresSyncOf}
	d.top = d.newInode(upload.Folder)
	r := &resumingRun{crashDisk: d}
	d.beforeStep = func() { r.violation = cmp.Or(r.violation, r.checkPowerLoss()) }
	for i := 0; i < 1000 && r.acknowledged < int64(len(resumedContent)); i++ {
		if r.secret == "" {
			r.begin(fmt.Sprint(i))
		} else if errors.Is(r.sendPart(), upload.ErrGone) {
			r.secret = ""
			if !d.syncFailed {
				r.violation = cmp.Or(r.violation, errors.New("the upload is gone"))
			}
		}
		d.killed = false
		d.beforeStep()
	}
	return r
}

func (r *resumingRun) begin(secret string) {
	r.syncFailed = false
	if u, err := r.tree().Begin(secret, upload.Terms{Name: resumedName, Length: int64(len(resumedContent))}, nil); err == nil {
		u.Close()
		r.secret, r.acknowledged = secret, 0
	}
}

// sendPart is a HEAD and a PATCH. One in four has a wrong checksum.
func (r *resumingRun) sendPart() error {
	u, err := r.tree().Find(r.secret)
	if err != nil {
		return err
	}
	defer u.Close()
	if err := u.Take(context.Background()); err != nil {
		return err
	}
	r.acknowledged = u.Offset()
	if u.Finished() {
		return nil
	}
	end, isWrong := min(u.Offset()+1+r.random.Int64N(4), u.Length), r.random.IntN(4) == 0
	part := resumedContent[u.Offset():end]
	if isWrong {
		part = strings.Repeat("x", len(part))
	}
	switch _, err = u.Staged().Content().WriteAt([]byte(part), u.Offset()); {
	case err != nil:
	case isWrong:
		err = u.Rewind()
	case end == u.Length:
		_, err = u.Publish(nil)
	default:
		err = u.Commit(end)
	}
	if err == nil {
		r.acknowledged = u.Offset()
	}
	return err
}

// checkPowerLoss starts a server on what is left. Only a sync that has failed may cost an upload.
func (r *resumingRun) checkPowerLoss() error {
	disk, files := r.afterPowerLoss()
	content, visible := files[resumedName]
	if (visible || r.acknowledged == int64(len(resumedContent))) && content != resumedContent {
		return fmt.Errorf("the file holds %q", content)
	}
	if r.secret == "" {
		return nil
	}
	u, err := disk.tree().Find(r.secret)
	if err == nil {
		defer u.Close()
		err = u.Take(context.Background())
	}
	switch {
	case errors.Is(err, upload.ErrGone) && r.syncFailed:
		return nil
	case err != nil:
		return err
	case u.Offset() < r.acknowledged:
		return fmt.Errorf("the offset is %d, after %d was acknowledged", u.Offset(), r.acknowledged)
	case !u.Finished():
		kept := make([]byte, u.Length)
		n, _ := u.Staged().Content().ReadAt(kept, 0)
		content = string(kept[:n])
	}
	if content != resumedContent[:u.Offset()] {
		return fmt.Errorf("the offset is %d, and the disk has %q", u.Offset(), content)
	}
	return nil
}

func TestResumedUploadsSurvivePowerLoss(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+min(*seedCount, 200); seed++ {
		if r := runResuming(seed, upload.Missing); r.violation != nil || r.acknowledged != int64(len(resumedContent)) {
			t.Fatalf("%v, at offset %d; to replay: go test ./internal/aio/sim -run '^%s$' -seed %d -seeds 1", r.violation, r.acknowledged, t.Name(), seed)
		}
	}
	for _, kind := range []upload.Kind{upload.File, upload.Folder} {
		if runResuming(1, kind).violation == nil {
			t.Errorf("nothing was lost without the syncs of kind %d", kind)
		}
	}
}
