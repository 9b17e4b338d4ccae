package ring

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestFullSubmissionQueue(t *testing.T) {
	inEveryMode(t, Options{Entries: 4}, func(t *testing.T, r testRing) {
		for i := range 4 {
			equal(t, "space", r.SQSpace(), 4-i)
			r.SQE().Nop().UserData(uint64(i))
		}
		equal(t, "entry of a full queue", r.SQE(), nil)
		must(t, r.WaitSQSpace())
		s := r.SQE()
		equal(t, "reused entry", *s, SQE{})
		s.Nop().UserData(4)
		r.expect(results{0: 0, 1: 0, 2: 0, 3: 0, 4: 0})
	})
}

func TestQueuesWrap(t *testing.T) {
	r := newTestRing(t, Options{Entries: 4, CQEntries: 4})
	for first := uint64(0); first < 60; first += 3 {
		for i := range uint64(3) {
			r.SQE().Nop().UserData(first + i)
		}
		for i, c := range r.collect(3) {
			equal(t, "result", c, CQE{UserData: first + uint64(i)})
		}
	}
}

// Four billion requests would take too long, so this test advances the kernel's counters itself.
func TestCountersWrap(t *testing.T) {
	const start = math.MaxUint32 - 1
	counter := func() *uint32 { return new(uint32(start)) }
	r := &Ring{
		sq: submissionQueue{head: counter(), tail: counter(), next: start, size: 4, entries: make([]SQE, 4)},
		cq: completionQueue{head: counter(), tail: counter(), entries: make([]CQE, 4)},
	}
	for i := range uint64(4) {
		r.SQE().UserData(i)
	}
	equal(t, "entry of a full queue", r.SQE(), nil)
	count, _ := r.publish()
	equal(t, "count to submit", count, 4)
	for ; *r.sq.head != *r.sq.tail; *r.sq.head++ {
		r.cq.entries[*r.cq.tail%4].UserData = r.sq.entries[*r.sq.head%4].userData
		*r.cq.tail++
	}
	equal(t, "space", r.SQSpace(), 4)
	var got [5]CQE
	equal(t, "reaped", r.Reap(got[:3]), 3)
	equal(t, "reaped", r.Reap(got[3:]), 1)
	equal(t, "results", got, [5]CQE{{UserData: 0}, {UserData: 1}, {UserData: 2}, {UserData: 3}})
}

func TestSubmitEntersOnlyWhenNeeded(t *testing.T) {
	inEveryMode(t, Options{}, func(t *testing.T, r testRing) {
		if r.Flags() == deferred {
			must(t, r.Submit())
			equal(t, "enters of a ring that cannot tell", r.Enters(), 1)
			return
		}
		must(t, r.Submit())
		equal(t, "enters when idle", r.Enters(), 0)

		r.SQE().Nop()
		r.SQE().Nop()
		must(t, r.Submit())
		testenv.Eventually(t, "both complete", func() bool { return r.Ready() == 2 })
		must(t, r.SubmitAndWait(2, -1))
		if r.Enters() > 1 {
			t.Fatalf("entered %d times for one batch", r.Enters())
		}
	})
}

// Newer kernels finish only 20 deferred requests in a call that does not wait
// for more.
func TestSubmitFinishesDeferredRequests(t *testing.T) {
	const n = 50
	inEveryMode(t, Options{Entries: 64}, func(t *testing.T, r testRing) {
		a, b := socketPair(t)
		for range n {
			r.SQE().PollAdd(a, unix.POLLIN)
		}
		must(t, r.Submit())
		write(t, b, "x")
		testenv.Eventually(t, "all complete", func() bool {
			must(t, r.Submit())
			return r.Ready() == n
		})
	})
}

func TestSubmitGoesPastInvalidEntry(t *testing.T) {
	for name, flags := range map[string]SetupFlags{"plain": 0, "submit all": SetupSubmitAll} {
		t.Run(name, func(t *testing.T) {
			r := newTestRing(t, Options{Flags: flags})
			r.SQE().Nop().UserData(1)
			r.SQE().UserData(2).opcode = 255
			r.SQE().Nop().UserData(3)
			must(t, r.Submit())
			equal(t, "ready", r.Ready(), 3)
			equal(t, "one call sufficed", r.Enters() == 1, flags == SetupSubmitAll)
			r.expect(results{1: 0, 2: failed(unix.EINVAL), 3: 0})
		})
	}
}

func TestWaitTimesOut(t *testing.T) {
	const timeout = 5 * time.Millisecond
	inEveryMode(t, Options{}, func(t *testing.T, r testRing) {
		must(t, r.SubmitAndWait(1, 0))
		// A signal may cut any one wait short.
		testenv.Eventually(t, "a wait lasts its time", func() bool {
			start := time.Now()
			must(t, r.SubmitAndWait(1, timeout))
			return time.Since(start) >= timeout
		})
	})
}

func TestLongWaitsLastUntilTheResults(t *testing.T) {
	r := newTestRing(t, Options{})
	for _, timeout := range []time.Duration{-1, math.MaxInt64} {
		testenv.Eventually(t, "a wait lasts until both results", func() bool {
			r.SQE().Nop()
			r.SQE().Timeout(r.after(5 * time.Millisecond))
			must(t, r.SubmitAndWait(2, timeout))
			ready := r.Ready()
			r.collect(2)
			return ready == 2
		})
	}
}

func TestSignalEndsWait(t *testing.T) {
	r := newTestRing(t, Options{})
	thread := unix.Gettid()
	var returned atomic.Bool
	defer returned.Store(true)
	go func() {
		for ; !returned.Load(); time.Sleep(time.Millisecond) {
			_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG) // The runtime ignores a stray one.
		}
	}()
	start := time.Now()
	must(t, r.SubmitAndWait(1, waitTimeout))
	equal(t, "ended early", time.Since(start) < waitTimeout, true)
}

func TestOverflowLosesNothing(t *testing.T) {
	inEveryMode(t, Options{Entries: 4, CQEntries: 4}, func(t *testing.T, r testRing) {
		const n = 7
		for i := range uint64(n) {
			if r.SQSpace() == 0 {
				must(t, r.WaitSQSpace())
			}
			r.SQE().Nop().UserData(i)
		}
		must(t, r.Submit())
		testenv.Eventually(t, "the queue overflows", r.Overflowed)
		equal(t, "ready", r.Ready(), 4)

		var cqes [n]CQE
		got := 0
		testenv.Eventually(t, "Submit has flushed the rest", func() bool {
			got += r.Reap(cqes[got:])
			must(t, r.Submit())
			return got == n
		})
		for i, c := range cqes {
			equal(t, "result", c, CQE{UserData: uint64(i)})
		}
		equal(t, "overflowed", r.Overflowed(), false)
	})
}

func TestSQPollWakesSleepingThread(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupSQPoll, SQPollIdle: time.Microsecond})
	for range 3 {
		testenv.Eventually(t, "the thread sleeps", func() bool {
			return atomic.LoadUint32(r.sq.flags)&sqNeedWakeup != 0
		})
		r.SQE().Nop()
		must(t, r.Submit())
		testenv.Eventually(t, "the request completes", func() bool { return r.Reap(make([]CQE, 1)) == 1 })
	}
}

func TestSQPollSubmitsWithoutSystemCalls(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupSQPoll, SQPollIdle: waitTimeout})
	testenv.Eventually(t, "a request needs no system call", func() bool {
		before := r.Enters()
		r.SQE().Nop()
		must(t, r.Submit())
		testenv.Eventually(t, "it completes", func() bool { return r.Reap(make([]CQE, 1)) == 1 })
		return r.Enters() == before
	})
}

func TestNoAllocations(t *testing.T) {
	r := newTestRing(t, Options{})
	a, b := socketPair(t)
	in, out := r.buffer(4), r.text("ping")
	var cqes [3]CQE
	allocs := testing.AllocsPerRun(100, func() {
		r.SQE().Recv(a, in, 0).UserData(1)
		r.SQE().Send(b, out, 0).UserData(2).Flags(Link)
		r.SQE().Cancel(99)
		must(t, r.Submit())
		for r.Ready() < len(cqes) {
			must(t, r.SubmitAndWait(3, waitTimeout))
		}
		must(t, r.SubmitAndWait(4, time.Nanosecond))
		for _, c := range cqes[:r.Reap(cqes[:])] {
			lastErr = c.Err()
		}
	})
	equal(t, "allocations", allocs, 0)
}

// lastErr makes an error escape, as it would in a real program.
var lastErr error

func BenchmarkNopBatch(b *testing.B) {
	var cqes [32]CQE
	r := newTestRing(b, Options{Entries: uint32(len(cqes))})
	b.ReportAllocs()
	for b.Loop() {
		for range cqes {
			r.SQE().Nop()
		}
		if err := r.Submit(); err != nil {
			b.Fatal(err)
		}
		r.Reap(cqes[:])
	}
}

func TestMinTimeout(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsFeature(FeatMinTimeout, "a minimum wait")
	const minWait = 20 * time.Millisecond
	// A signal can end a wait early, so one wait of the right length is enough.
	testenv.Eventually(t, "a wait for two results ends with one, after the minimum", func() bool {
		start := time.Now()
		r.SQE().Nop()
		must(t, r.SubmitAndWaitMinTimeout(2, waitTimeout, minWait))
		took := time.Since(start)
		r.expect(results{0: 0})
		return took >= minWait && took < waitTimeout
	})
}
