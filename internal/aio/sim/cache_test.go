package sim_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
	"github.com/ringserve/ringserve/internal/testenv"
)

// counters returns the totals of a server that has stopped.
func (r *run) counters() control.Counters { return private.Get(r.server).Counters() }

// Each change comes after enough requests to fill the cache, and is followed at once by another request.
func TestNoChangeLeavesAStaleAnswer(t *testing.T) {
	var hits uint64
	eachSeed(t, 10, func(r *run) {
		tr := newTree(t, nil)
		testenv.LocalDisk(t, tr.root)
		s := newScenario(t, tr)
		s.run, s.config.Loops = r, pick(r, 1, 2)
		s.Faults = sim.Faults{Short: r.Rand.Float64(), Jitter: r.upTo(time.Millisecond)}
		s.Disk = sim.Disk{Memory: 1 << 30, HideResidency: pick(r, false, true)}

		var all []*fetch
		for round, change := range changes {
			top, began := fmt.Sprint(round), time.Duration(round)*time.Second
			size := pick(r, 100, 50_000)
			old, fresh := tr.write(t, top+"/a/file", size), tr.write(t, top+"/new/file", size+r.Rand.IntN(2))
			tr.link(t, top+"/link", "a")
			name := top + change.name
			tr.content[name] = old
			first := pick(r, name, top+"/a/sibling") // A sibling's watches are shared.
			tr.write(t, top+"/a/sibling", size)
			for i := range 12 {
				all = append(all, s.fetch(began+time.Duration(i)*50*time.Millisecond, i, []string{first, name, name}[i/4]))
			}
			s.After(began+900*time.Millisecond, func() {
				s.Changing(tr.path(top + "/" + change.changes))
				must(t, change.apply(tr.path(top)+"/"))
				after := s.fetch(0, 0, name)
				after.want = change.want(old, fresh)
				s.After(90*time.Millisecond, func() {
					if after.want == nil && after.status() != change.refusal || after.want != nil && after.finished == 0 {
						t.Errorf("after %q: status %d with %d bytes", change.title, after.status(), after.got)
					}
				})
			})
		}
		s.play(time.Duration(len(changes)) * time.Second)
		expectWhole(t, all...)
		hits += s.counters()[control.CacheHits]
	})
	if hits == 0 {
		t.Error("the cache answered nothing")
	}
}

func wantNothing(_, _ []byte) []byte   { return nil }
func wantFresh(_, fresh []byte) []byte { return fresh }

// wantOldIfRoot allows for root, whom a file's mode does not stop.
func wantOldIfRoot(old, _ []byte) []byte {
	if os.Geteuid() == 0 {
		return old
	}
	return nil
}

// Each change is made in a folder that holds a/file, new/file and a link to a.
var changes = []struct {
	title, name, changes string
	apply                func(dir string) error
	want                 func(old, fresh []byte) []byte
	refusal              int // The status, if nothing is wanted.
}{
	{"replace", "/a/file", "a/file", func(dir string) error { return os.Rename(dir+"new/file", dir+"a/file") }, wantFresh, 0},
	{"truncate", "/a/file", "a/file", func(dir string) error { return os.Truncate(dir+"a/file", 50) }, func(old, _ []byte) []byte { return old[:50] }, 0},
	{"delete", "/a/file", "a/file", func(dir string) error { return os.Remove(dir + "a/file") }, wantNothing, http.StatusNotFound},
	{"chmod", "/a/file", "a/file", func(dir string) error { return os.Chmod(dir+"a/file", 0) }, wantOldIfRoot, http.StatusForbidden},
	{"rename the parent", "/a/file", "a", func(dir string) error { return os.Rename(dir+"a", dir+"b") }, wantNothing, http.StatusNotFound},
	{"replace the parent", "/a/file", "a", func(dir string) error { return errors.Join(os.Rename(dir+"a", dir+"b"), os.Rename(dir+"new", dir+"a")) }, wantFresh, 0},
	{"re-point a link", "/link/file", "link", func(dir string) error { return errors.Join(os.Remove(dir+"link"), os.Symlink("new", dir+"link")) }, wantFresh, 0},
}

func TestCachedDescriptorsAndWatchesExpire(t *testing.T) {
	tr := newTree(t, map[string]int{"file": 100 * KiB})
	testenv.LocalDisk(t, tr.root)
	s := newScenario(t, tr)
	s.config.Loops, s.Disk.Memory = 1, 1<<30
	for i := range 5 {
		s.fetch(time.Duration(i+1)*10*time.Millisecond, i, "file")
	}
	var before int
	s.After(time.Millisecond, func() { before = descriptors(t) })
	for at, want := range map[time.Duration][2]int{time.Second: {1, 2}, 5500 * time.Millisecond: {0, 2}, 40 * time.Second: {0, 0}} {
		s.After(at, func() {
			if got := [2]int{descriptors(t) - before, s.Watches()}; got != want {
				t.Errorf("at %v the descriptors and watches are %v, want %v", at, got, want)
			}
		})
	}
	s.play(time.Minute)
}

func TestCachedDescriptorsGiveWayToDownloads(t *testing.T) {
	const files = 60
	tr := numbered(t, files, 20*KiB)
	testenv.LocalDisk(t, tr.root)
	s := newScenario(t, tr)
	s.config.Loops, s.config.MaxConns, s.Disk.Memory, s.openFiles = 1, 10, 1<<30, 60 // This leaves about 20 for files.
	var all []*fetch
	for i := range 5 * files {
		all = append(all, s.fetch(time.Duration(i)*2*time.Millisecond, 0, fmt.Sprint(i/5)))
	}
	all = append(all, s.fetch(time.Second, 0, "picture"))
	most, before := 0, 0
	s.After(0, func() { before = descriptors(t) })
	s.After(1100*time.Millisecond, func() { most = descriptors(t) - before })
	s.play(1200 * time.Millisecond)
	expectWhole(t, all...)
	if hits := s.counters()[control.CacheHits]; hits == 0 || most > 25 {
		t.Errorf("the cache answered %d requests, and holds %d descriptors", hits, most)
	}
}

func TestSmallFilesKeepToTheRate(t *testing.T) {
	const requests, size, rate = 100, 16 * KiB, 400 * KiB
	s := newScenario(t, numbered(t, 1, size))
	s.config.Loops, s.config.Sharing.ClientRate = 1, rate
	var all []*fetch
	for range requests {
		all = append(all, s.fetch(0, 0, "0"))
	}
	s.play(10 * time.Second)
	expectWhole(t, all...)
	var last time.Duration
	for _, f := range all {
		last = max(last, f.finished)
	}
	near(t, "the seconds for all files", last.Seconds(), requests*size/rate, 0.2)
}
