package ring

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

const deferred = SetupSingleIssuer | SetupDeferTaskrun

// inEveryMode runs a test on each way in which a ring can finish its requests.
func inEveryMode(t *testing.T, o Options, test func(*testing.T, testRing)) {
	for name, flags := range map[string]SetupFlags{
		"plain":      0,
		"sqpoll":     SetupSQPoll,
		"coop":       SetupCoopTaskrun,
		"coop+flag":  SetupCoopTaskrun | SetupTaskrunFlag,
		"defer":      deferred,
		"defer+flag": deferred | SetupTaskrunFlag,
	} {
		t.Run(name, func(t *testing.T) {
			o := o
			o.Flags |= flags
			o.SQPollIdle = time.Millisecond
			test(t, newTestRing(t, o))
		})
	}
}

func TestSetupFlags(t *testing.T) {
	for _, flags := range []SetupFlags{
		0, SetupClamp, SetupDisabled, SetupSubmitAll, SetupSingleIssuer, SetupNoSQArray,
		SetupClamp | SetupDisabled | SetupSubmitAll | SetupSingleIssuer | SetupNoSQArray,
	} {
		t.Run(fmt.Sprintf("%#x", flags), func(t *testing.T) {
			inEveryMode(t, Options{Flags: flags}, func(t *testing.T, r testRing) {
				equal(t, "flags", r.Flags()&flags, flags)
				if flags&SetupDisabled != 0 {
					must(t, r.Enable())
				}
				a, b := socketPair(t)
				buf := r.buffer(8)
				r.SQE().Recv(a, buf, 0).UserData(1)
				r.SQE().Send(b, r.text("ping"), 0).UserData(2)
				r.expect(results{1: 4, 2: 4})
				equal(t, "data", string(buf[:4]), "ping")
			})
		})
	}
}

func TestRefusedOptions(t *testing.T) {
	newTestRing(t, Options{})
	for name, o := range map[string]Options{
		"too many entries":       {Entries: 1 << 16},
		"small CQ":               {Entries: 8, CQEntries: 4},
		"a future flag":          {Flags: SetupSQRewind << 1},
		"a CPU without a thread": {Flags: SetupSQAff},
		"defer without issuer":   {Flags: SetupDeferTaskrun},
		"flag without taskrun":   {Flags: SetupTaskrunFlag},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := New(o)
			wantErr(t, err, unix.EINVAL)
		})
	}
}

func TestQueueSizes(t *testing.T) {
	r := newTestRing(t, Options{Entries: 5, CQEntries: 100})
	equal(t, "SQ size", r.SQSpace(), 8)
	equal(t, "CQ size", len(r.cq.entries), 128)

	r = newTestRing(t, Options{Entries: 1, CQEntries: 1 << 20, Flags: SetupClamp})
	equal(t, "clamped CQ size", len(r.cq.entries), 1<<16)

	must(t, testenv.WithLockedMemory(t, func() (err error) {
		r.Ring, err = New(Options{})
		return err
	}))
	equal(t, "default SQ size", r.SQSpace(), 256)
	must(t, r.Close())
}

func TestFeaturesAndProbe(t *testing.T) {
	r := newTestRing(t, Options{})
	const always = FeatNoDrop | FeatSubmitStable | FeatFastPoll | FeatExtArg
	equal(t, "features", r.Features()&always, always)

	p, err := r.Probe()
	must(t, err)
	for op := range OpUnlinkat + 1 { // Linux 5.11 has these.
		if !p.Supports(op) {
			t.Errorf("%v is missing", op)
		}
	}
	equal(t, "support for opcode 255", p.Supports(255), false)
	equal(t, "name", OpSendZC.String(), "SEND_ZC")
	equal(t, "name", Opcode(255).String(), "Opcode(255)")
}

func TestDisabledRingKeepsItsEntries(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupDisabled})
	r.SQE().Nop().UserData(1)
	wantErr(t, r.Submit(), unix.EBADFD)
	must(t, r.Enable())
	r.expect(results{1: 0})
	wantErr(t, r.Enable(), unix.EBADFD)
}

// onAnotherThread runs f on another thread. The caller must be locked to its own.
func onAnotherThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		done <- f()
	}()
	return <-done
}

func TestSingleIssuerRefusesOtherThreads(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupSingleIssuer})
	r.SQE().Nop()
	wantErr(t, onAnotherThread(r.Submit), unix.EEXIST)
	r.expect(results{0: 0})
}

func TestClosedRingIsHarmless(t *testing.T) {
	r := newTestRing(t, Options{})
	r.SQE().Nop()
	must(t, r.Submit())
	must(t, r.Close())

	equal(t, "entry", r.SQE(), nil)
	equal(t, "space", r.SQSpace(), 0)
	equal(t, "reaped", r.Reap(make([]CQE, 1)), 0)
	equal(t, "overflowed", r.Overflowed(), false)
	wantErr(t, r.Submit(), unix.EBADF)
	wantErr(t, r.WaitSQSpace(), unix.EBADF)
	wantErr(t, r.RegisterRingFD(), unix.EBADF)
}

// The kernel drops a ring's files only when its descriptor, its mappings and
// its registration are all gone.
func TestCloseReleasesTheRing(t *testing.T) {
	for _, registered := range []bool{false, true} {
		t.Run(fmt.Sprint("registered=", registered), func(t *testing.T) {
			r := newTestRing(t, Options{})
			if registered {
				needs(t, "registered ring descriptors", r.RegisterRingFD())
			}
			read, write, err := os.Pipe()
			must(t, err)
			defer read.Close()
			must(t, r.RegisterFiles([]int32{int32(write.Fd())}))
			must(t, write.Close())
			must(t, r.Close())
			testenv.Eventually(t, "the pipe has no writer", func() bool {
				n, _ := unix.Poll([]unix.PollFd{{Fd: int32(read.Fd())}}, 0)
				return n == 1
			})
		})
	}
}
