package sim_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/ringserve/ringserve/internal/upload"
)

var crashNames = []string{"a", "b", "d/a", "d/b", "d/e/a", "f/g/a"}

// A crashRun makes random changes through package upload, and tries losses of power before each of its steps.
type crashRun struct {
	*crashDisk
	tree *upload.Tree

	// allowed has what each name may hold after a loss of power. "" stands for no file.
	allowed map[string][]string

	// moving has the two names of a move that is under way, one of which must have the content.
	moving       []string
	acknowledged int
	violation    error
}

func runWithPowerLoss(seed uint64, ignoresSyncOf upload.Kind) *crashRun {
	d := &crashDisk{random: rand.New(rand.NewPCG(seed, 1)), faults: seed%2 == 0, refusesMoves: seed%3 == 0, ignoresSyncOf: ignoresSyncOf}
	d.top = d.newInode(upload.Folder)
	r := &crashRun{crashDisk: d, tree: upload.NewTree(&crashNode{d, d.top}, &upload.Space{}), allowed: map[string][]string{}}
	d.beforeStep = r.losePower
	for _, name := range crashNames {
		r.allowed[name] = []string{""}
	}
	for i := range 16 {
		name, other := crashNames[d.random.IntN(len(crashNames))], crashNames[d.random.IntN(len(crashNames))]
		switch content := fmt.Sprintf("<%d>", i); d.random.IntN(6) {
		case 0:
			r.attempt(map[string][]string{name: {""}}, func() error { return r.tree.Remove(name, upload.Guard{}) })
		case 1:
			r.move(name, other)
		case 2:
			r.attempt(map[string][]string{name: {content}}, func() error { return r.putInParts(name, content) })
		default:
			r.attempt(map[string][]string{name: {content}}, func() error { return r.put(name, content) })
		}
		if d.killed {
			d.killed = false
			r.tree.Sweep(context.Background(), nil)
			d.killed = false
		}
	}
	return r
}

func (r *crashRun) losePower() {
	_, files := r.afterPowerLoss()
	for _, name := range crashNames {
		if content, exists := files[name]; exists && content == "" || !slices.Contains(r.allowed[name], content) {
			r.violation = cmp.Or(r.violation, fmt.Errorf("%s holds %q, and not one of %q", name, content, r.allowed[name]))
		}
	}
	if m := r.moving; m != nil && files[m[0]] != m[2] && files[m[1]] != m[2] {
		r.violation = cmp.Or(r.violation, fmt.Errorf("moving %s to %s has lost it", m[0], m[1]))
	}
}

// attempt allows the old state or the new during a change, and only the new once it is acknowledged.
func (r *crashRun) attempt(after map[string][]string, change func() error) {
	for name, contents := range after {
		r.allowed[name] = slices.Concat(r.allowed[name], contents)
	}
	if change() == nil {
		r.acknowledged++
		for name, contents := range after {
			r.allowed[name] = contents
		}
	}
	for range 4 {
		r.losePower()
	}
}

func (r *crashRun) move(from, to string) {
	before := r.allowed[from]
	if len(before) == 1 && before[0] != "" {
		r.moving = []string{from, to, before[0]}
	}
	moved := slices.DeleteFunc(slices.Clone(before), func(content string) bool { return content == "" })
	r.attempt(map[string][]string{from: {""}, to: moved}, func() error {
		_, err := upload.Move(upload.End{Tree: r.tree, Name: from}, upload.End{Tree: r.tree, Name: to})
		return err
	})
	r.moving = nil
}

func (r *crashRun) put(name, content string) error {
	staged, err := r.tree.Stage(name, upload.Options{MakeFolders: true})
	if err != nil {
		return err
	}
	defer staged.Close()
	if err := staged.Fill(iotest.OneByteReader(strings.NewReader(content))); err != nil {
		return err
	}
	if _, err = staged.Publish(nil, time.Time{}); err != nil {
		_, err = staged.Publish(nil, time.Time{}) // This must not hide a sync that has failed.
	}
	return err
}

// putInParts closes and resumes a kept file.
func (r *crashRun) putInParts(name, content string) error {
	staged, err := r.tree.Stage(name, upload.Options{MakeFolders: true, KeepAs: content})
	if err != nil {
		return err
	}
	err = cmp.Or(staged.Fill(strings.NewReader(content[:1])), staged.Sync())
	staged.Close()
	if err != nil {
		return err
	}
	if staged, err = r.tree.Resume(name, content); err != nil {
		return err
	}
	defer staged.Close()
	if _, err = staged.Content().WriteAt([]byte(content[1:]), 1); err == nil {
		_, err = staged.Publish(nil, time.Time{})
	}
	return err
}

func TestUploadsSurvivePowerLoss(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+min(*seedCount, 500); seed++ {
		r := runWithPowerLoss(seed, upload.Missing)
		if r.violation != nil {
			t.Fatalf("%v; to replay: go test ./internal/aio/sim -run '^%s$' -seed %d -seeds 1", r.violation, t.Name(), seed)
		}
		if !r.faults && r.acknowledged == 0 {
			t.Fatalf("seed %d acknowledged nothing", seed)
		}
	}
}

func TestPowerLossShowsAMissingSync(t *testing.T) {
	for _, kind := range []upload.Kind{upload.File, upload.Folder} {
		if runWithPowerLoss(1, kind).violation == nil {
			t.Errorf("nothing was lost without the syncs of kind %d", kind)
		}
	}
}
