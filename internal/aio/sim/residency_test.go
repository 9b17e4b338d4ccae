package sim_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

// unprivileged returns a scenario on one loop, for a user who cannot ask what is cached.
func unprivileged(t *testing.T, tr *tree, disk sim.Disk) *scenario {
	testenv.LocalDisk(t, tr.root)
	s := newScenario(t, tr)
	s.config.Loops, s.Disk = 1, disk
	s.Disk.HideResidency = true
	return s
}

func TestACrowdOfColdTransfersSpendsFewReadsOnProbes(t *testing.T) {
	const files = 60
	s := unprivileged(t, numbered(t, files, MiB), sim.Disk{ReadsPerSecond: 100, Memory: 1 << 30, Cold: true})
	var crowd []*fetch
	for i := range files {
		crowd = append(crowd, s.fetch(0, i, strconv.Itoa(i)))
	}
	s.play(3 * time.Second)
	expectWhole(t, crowd...)
	if s.Disk.Reads > files*5/4 {
		t.Errorf("%d files of one read each took %d reads", files, s.Disk.Reads)
	}
}

func TestACachedFileDoesNotQueueForABusyDisk(t *testing.T) {
	tr := numbered(t, 21, 8*MiB)
	s := unprivileged(t, tr, sim.Disk{ReadsPerSecond: 20, Memory: 1 << 30, Cold: true})
	s.Warm(tr.path("20"))
	for i := range 20 {
		s.fetch(0, i, strconv.Itoa(i))
	}
	cached := s.fetch(2*time.Second, 20, "20")
	s.play(3 * time.Second)
	expectWhole(t, cached)
	if took := cached.finished - cached.began; took > 50*time.Millisecond {
		t.Errorf("it took %v", took)
	}
}

func TestThoseWhoWaitForAPopularFileGetItFromThePageCache(t *testing.T) {
	const clients, size = 40, 16 * MiB
	eachUser(t, numbered(t, 1, size), 1<<30, func(t *testing.T, s *scenario) {
		s.config.Loops = 1
		var crowd []*fetch
		for client := range clients {
			crowd = append(crowd, s.fetch(0, client, "0"))
		}
		s.play(3 * time.Second)
		expectWhole(t, crowd...)
		counters := s.counters()
		if copied := counters[control.SentBy+"copy"] + counters[control.SentBy+"direct"]; copied > clients*size/5 {
			t.Errorf("%d MiB of %d were copied from the pool", copied/MiB, clients*size/MiB)
		}
	})
}

func TestRandomRangesBypassAPageCacheThatCannotHoldThem(t *testing.T) {
	const size, length, requests = 16 * MiB, 20 * KiB, 200
	tr := numbered(t, 1, size)
	for memory, wantDirect := range map[int64]bool{70 * MiB: true, 1 << 30: false} {
		eachUser(t, tr, memory, func(t *testing.T, s *scenario) {
			s.config.Loops, s.Disk.ReadsPerSecond, s.Disk.BytesPerSecond = 1, 0, 0
			var all []*fetch
			for i := range requests {
				from := s.Rand.IntN(size - length)
				all = append(all, s.fetch(time.Duration(i)*time.Millisecond, i, "0", from, from+length))
			}
			s.play(time.Second)
			expectWhole(t, all...)
			direct := s.counters()[control.SentBy+"direct"] / length
			if wantDirect && direct < requests*3/4 || !wantDirect && direct > 0 {
				t.Errorf("with %d MiB of memory, %d of %d ranges were read directly", memory/MiB, direct, requests)
			}
		})
	}
}

// A read ahead that is dropped because its bytes are cached must not be asked for again. The loop
// would spin, and since simulated time then stands still, this test would hang.
func TestReadingAheadStopsAtACachedChunk(t *testing.T) {
	const size, chunk = 8 * MiB, 256 * KiB
	tr := numbered(t, 1, size)
	testenv.LocalDisk(t, tr.root)
	s := newScenario(t, tr)
	s.config.Loops, s.config.Tuning.ChunkSize = 1, chunk
	s.Disk = sim.Disk{ReadsPerSecond: 100, Memory: 1 << 30}
	for offset := int64(0); offset < size; offset += 2 * chunk {
		s.Evict(tr.path("0"), offset, chunk)
	}
	both := []*fetch{s.fetch(0, 0, "0"), s.fetch(0, 1, "0")}
	s.play(3 * time.Second)
	expectWhole(t, both...)
}

// A probe of one page usually misses the loss of a few others. This is the worst case for the loop.
func TestALoopSeldomWaitsForPagesThatLeftTheCache(t *testing.T) {
	tr := numbered(t, 1, 200*KiB)
	s := unprivileged(t, tr, sim.Disk{ReadsPerSecond: 20, Memory: 1 << 30})
	var all []*fetch
	for at := time.Duration(0); at < 25*time.Second; at += 300 * time.Millisecond {
		s.After(at, func() { s.Evict(tr.path("0"), 100*KiB, 1) })
		all = append(all, s.fetch(at, 0, "0"))
	}
	s.play(30 * time.Second)
	expectWhole(t, all...)
	if s.Disk.LoopWaits == 0 || s.Disk.LoopWaits > 3 {
		t.Errorf("the loop waited %d times in 25 seconds, want once in each 10", s.Disk.LoopWaits)
	}
}

func TestNoResponseIsLeftInACorkedSocket(t *testing.T) {
	tr := newTree(t, map[string]int{"long": 100 * KiB, "short": 20 * KiB, "small": 100})
	eachUser(t, tr, 1<<30, func(t *testing.T, s *scenario) {
		s.config.Loops, s.Disk.Cold = 1, false
		var client *sim.Client
		s.After(0, func() { client = s.Dial(address(0), MiB) })
		names := []string{"long", "long", "long", "short", "short", "long", "small", "long", "missing"}
		for i, name := range names {
			s.After(time.Duration(2*i+1)*10*time.Millisecond, func() { client.Write([]byte("GET /" + name + " HTTP/1.1\r\nHost: sim\r\n\r\n")) })
			s.After(time.Duration(2*i+2)*10*time.Millisecond, func() {
				if got, _ := client.Read(MiB); len(got) <= len(tr.content[name]) || client.Corked() {
					t.Errorf("response %d, for %s, has %d bytes; corked: %t", i, name, len(got), client.Corked())
				}
			})
		}
		s.After(time.Second, func() { client.Reset() })
		s.play(2 * time.Second)
	})
}
