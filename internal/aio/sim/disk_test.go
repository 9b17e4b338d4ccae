package sim_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/testenv"
)

const diskRate = 40 * MiB

// eachUser runs a scenario on a slow disk, as a user who owns the files and as one who does not.
func eachUser(t *testing.T, tr *tree, memory int64, play func(*testing.T, *scenario)) {
	testenv.LocalDisk(t, tr.root)
	for name, hideResidency := range map[string]bool{"owner": false, "unprivileged": true} {
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, tr)
			s.Disk = sim.Disk{BytesPerSecond: diskRate, ReadsPerSecond: 40, Memory: memory, Cold: true, HideResidency: hideResidency}
			play(t, s)
		})
	}
}

func numbered(t *testing.T, count, size int) *tree {
	sizes := map[string]int{"picture": 100 * KiB}
	for i := range count {
		sizes[strconv.Itoa(i)] = size
	}
	return newTree(t, sizes)
}

func TestDiskPolicies(t *testing.T) {
	tr := numbered(t, 12, 16*MiB)
	const from, to = time.Second, 3 * time.Second

	t.Run("the disk is used fully, and shared by client", func(t *testing.T) {
		eachUser(t, tr, 64*MiB, func(t *testing.T, s *scenario) {
			var greedy []*fetch
			for i := range 10 {
				greedy = append(greedy, s.fetch(0, 1, strconv.Itoa(i)))
			}
			modest := []*fetch{s.fetch(from, 2, "10"), s.fetch(from, 3, "11")}
			picture := s.fetch(2*time.Second, 4, "picture")
			s.play(to)
			near(t, "all together", rateOf(from, to, append(greedy, modest...)...), diskRate, 0.1)
			for _, f := range modest {
				expectWhole(t, f)
				if f.finished-f.began > 1900*time.Millisecond { // 1.2s at a third of the disk, 4.8s at a twelfth.
					t.Errorf("beside ten connections of one client, a download took %v", f.finished-f.began)
				}
			}
			expectWhole(t, picture)
			if picture.finished-picture.began > 350*time.Millisecond {
				t.Errorf("a small file took %v: more than the reads that were in flight", picture.finished-picture.began)
			}
		})
	})

	t.Run("stalled clients cannot hold the pool", func(t *testing.T) {
		eachUser(t, tr, 0, func(t *testing.T, s *scenario) {
			s.config.BufferMemory = 16 * MiB
			for i := range 8 {
				s.fetch(0, 100+i, strconv.Itoa(i)).rate = -1
			}
			var active []*fetch
			for i := 8; i < 12; i++ {
				active = append(active, s.fetch(from, i, strconv.Itoa(i)))
			}
			s.play(to)
			near(t, "the others", rateOf(from+200*time.Millisecond, from+1400*time.Millisecond, active...), diskRate, 0.1)
		})
	})

	t.Run("a file that many want is read once, and stays cached", func(t *testing.T) {
		eachUser(t, tr, 1<<30, func(t *testing.T, s *scenario) {
			var crowd []*fetch
			for client := range 20 {
				crowd = append(crowd, s.fetch(time.Duration(client)*time.Millisecond, client, "0"))
			}
			s.play(to)
			expectWhole(t, crowd...)
			near(t, "bytes read", float64(s.Disk.BytesRead), 16*MiB, 0.25)
			near(t, "bytes cached", float64(s.Cached(tr.path("0"))), 16*MiB, 0.01)
		})
	})

	t.Run("one-off downloads leave the cache alone", func(t *testing.T) {
		for _, noDirect := range []bool{false, true} {
			eachUser(t, tr, 1<<30, func(t *testing.T, s *scenario) {
				s.Disk.NoDirect = noDirect
				fast, slow := s.fetch(0, 1, "0"), s.fetch(0, 2, "1")
				slow.rate = 2 * MiB
				fetches := []*fetch{fast, slow, s.fetch(0, 3, "2", 0, 8*MiB+3), s.fetch(0, 3, "2", 8*MiB+3, 16*MiB)}
				s.play(20 * time.Second)
				expectWhole(t, fetches...)
				near(t, "bytes read", float64(s.Disk.BytesRead), 48*MiB, 0.05)
				for _, name := range []string{"0", "1", "2"} {
					if cached := s.Cached(tr.path(name)); cached > 64*KiB {
						t.Errorf("%d bytes of file %s are left in the cache", cached, name)
					}
				}
			})
		}
	})

	t.Run("a second download is kept for the third", func(t *testing.T) {
		eachUser(t, tr, 1<<30, func(t *testing.T, s *scenario) {
			fetches := []*fetch{s.fetch(0, 1, "0"), s.fetch(time.Second, 2, "0"), s.fetch(2*time.Second, 3, "0")}
			s.play(to)
			expectWhole(t, fetches...)
			near(t, "bytes read", float64(s.Disk.BytesRead), 32*MiB, 0.05)
		})
	})

	t.Run("slow clients hold their rates with few reads", func(t *testing.T) {
		eachUser(t, tr, 1<<30, func(t *testing.T, s *scenario) {
			s.Disk.ReadsPerSecond, s.config.BufferMemory = 5, 8*MiB // 240 KiB a read at the least.
			var crowd []*fetch
			for i := range 12 {
				crowd = append(crowd, s.fetch(0, i, strconv.Itoa(i)))
				crowd[i].rate = 100 * KiB
			}
			s.play(time.Minute)
			for _, f := range crowd {
				near(t, "a slow client", rateOf(10*time.Second, time.Minute, f), 100*KiB, 0.05)
			}
		})
	})

	t.Run("revoked buffers are read again", func(t *testing.T) {
		eachUser(t, tr, 0, func(t *testing.T, s *scenario) {
			s.config.BufferMemory, s.Disk.ReadsPerSecond, s.Disk.BytesPerSecond = 2*MiB, 0, 0
			var crowd []*fetch
			for i := range 12 {
				crowd = append(crowd, s.fetch(0, i, strconv.Itoa(i), 12345+i, 3*MiB+i))
				crowd[i].rate = 300 * KiB
			}
			s.play(time.Minute)
			expectWhole(t, crowd...)
			if sent := int64(len(crowd)) * 3 * MiB; s.Disk.BytesRead <= sent || s.Disk.BytesRead > 2*sent {
				t.Errorf("%d bytes were read to send %d: some, and only some, should be read twice", s.Disk.BytesRead, sent)
			}
		})
	})

	t.Run("a long queue for the disk does not trip the idle timeout", func(t *testing.T) {
		eachUser(t, tr, 0, func(t *testing.T, s *scenario) {
			s.config.IdleTimeout, s.config.Tuning.DiskDepth = 300*time.Millisecond, 1
			var crowd []*fetch
			for i := range 12 {
				crowd = append(crowd, s.fetch(time.Duration(i)*100*time.Millisecond, i, strconv.Itoa(i)))
			}
			s.play(10 * time.Second)
			expectWhole(t, crowd...)
			if !slices.ContainsFunc(crowd, func(f *fetch) bool { return f.longestGap() > s.config.IdleTimeout }) {
				t.Error("nobody waited for longer than the timeout")
			}
		})
	})
}

func TestDeepQueuesPinASixteenthOfMemory(t *testing.T) {
	s := newScenario(t, numbered(t, 1, 16*MiB))
	s.Disk.Memory, s.config.Loops = 192*MiB, 1
	whole := s.fetch(0, 0, "0")
	var stalled []*fetch
	for client := range 10 {
		stalled = append(stalled, s.fetch(time.Second, client, "0"))
		stalled[client].rate = -1
	}
	pinned := 0
	s.After(2*time.Second, func() {
		for _, f := range stalled {
			pinned += f.client.UnsentLimit
		}
	})
	s.play(3 * time.Second)
	expectWhole(t, whole)
	if whole.client.Corked() || pinned != 12*MiB {
		t.Errorf("stalled clients may pin %d bytes; a finished download is corked: %t", pinned, whole.client.Corked())
	}
}
