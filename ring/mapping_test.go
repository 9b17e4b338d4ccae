package ring

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

const rewind = SetupSQRewind | SetupNoSQArray

func TestQueueLayouts(t *testing.T) {
	for _, flags := range []SetupFlags{
		SetupSQE128, SetupCQE32, SetupSQE128 | SetupCQE32, SetupSQEMixed | SetupCQEMixed, rewind, rewind | SetupSQE128,
		SetupNoMmap, SetupNoMmap | SetupSQE128 | SetupCQE32, SetupNoMmap | SetupRegisteredFDOnly,
		SetupIOPoll, SetupIOPoll | SetupHybridIOPoll,
	} {
		t.Run(fmt.Sprintf("%#x", flags), func(t *testing.T) {
			r := newTestRing(t, Options{Entries: 4, Flags: flags})
			equal(t, "space", r.SQSpace(), 4)
			if flags&SetupIOPoll != 0 {
				r.variant("no-ops on a polled ring", r.SQE().Nop())
			}
			// The kernel stops at the invalid entry, so each batch takes two system calls.
			for i := uint64(0); i < 30; i += 3 {
				r.SQE().Nop().UserData(i)
				r.SQE().UserData(i + 1).Raw().Opcode = 255
				r.SQE().Nop().UserData(i + 2)
				r.expect(results{i: 0, i + 1: failed(unix.EINVAL), i + 2: 0})
			}
		})
	}
}

func TestLongEntries(t *testing.T) {
	equal(t, "long entry of a plain ring", newTestRing(t, Options{}).SQE128(), nil)
	for _, flags := range []SetupFlags{SetupSQE128, SetupSQEMixed, SetupSQEMixed | rewind} {
		t.Run(fmt.Sprintf("%#x", flags), func(t *testing.T) {
			r := newTestRing(t, Options{Entries: 8, Flags: flags})
			r.needsOp(OpNop128)
			server, client := tcpPair(t)
			write(t, client, "text")
			r.result(r.SQE().PollAdd(server, unix.POLLIN))
			// Batches of five places put a long entry at every position, the last included.
			for range 16 {
				r.SQE128().Nop128().UserData(1)
				long := r.SQE128()
				equal(t, "fresh command", *long.Command(), [80]byte{})
				long.UringCmd128(server, SocketInq).UserData(2)
				long.Command()[79] = 1
				r.SQE().Nop().UserData(3)
				r.expect(results{1: 0, 2: 4, 3: 0})
			}
		})
	}
}

func TestPaddingKeepsAChain(t *testing.T) {
	r := newTestRing(t, Options{Entries: 8, Flags: SetupSQEMixed})
	for range 5 {
		r.result(r.SQE().Nop())
	}
	r.SQE128().UringCmd128(-1, 0).UserData(1).Flags(Link)
	r.SQE128().Nop128().UserData(2)
	r.expect(results{1: failed(unix.EBADF), 0: failed(unix.ECANCELED), 2: failed(unix.ECANCELED)})
}

func TestCommandIsAtTheEndOfTheEntry(t *testing.T) {
	var s SQE128
	s.SQE.Command()[0] = 7
	equal(t, "start", s.Raw().Addr3 == 7 && s.Command()[0] == 7, true)
	equal(t, "end", uintptr(unsafe.Pointer(&s.Command()[79]))-uintptr(unsafe.Pointer(&s)), 127)
}

func (r testRing) next32() CQE32 {
	r.t.Helper()
	var c [1]CQE32
	testenv.Eventually(r.t, "a result arrives", func() bool {
		must(r.t, r.Submit())
		return r.Reap32(c[:]) == 1
	})
	return c[0]
}

func TestLongResults(t *testing.T) {
	const nopCQE32 = 1 << 5 // The no-op returns two of its fields.
	for _, flags := range []SetupFlags{SetupCQE32, SetupCQEMixed} {
		t.Run(fmt.Sprintf("%#x", flags), func(t *testing.T) {
			r := newTestRing(t, Options{Entries: 4, Flags: flags})
			r.needsOp(OpNop128) // Every kernel that has it has the flag.
			for i := range uint64(16) {
				*r.SQE().Raw() = RawSQE{OpFlags: nopCQE32, UserData: i, Off: i + 1, Addr: i + 2}
				r.SQE().Nop().UserData(99)
				c := r.next32()
				equal(t, "long result", [3]uint64{c.UserData, c.Extra[0], c.Extra[1]}, [3]uint64{i, i + 1, i + 2})
				r.expect(results{99: 0})
			}
			equal(t, "left over", r.Ready(), 0)
		})
	}
}

func TestIOPollRead(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupIOPoll})
	fd := file(t, string(make([]byte, 4096)))
	mem, err := mapAnonymous(4096)
	must(t, err)
	t.Cleanup(func() { must(t, unmap(mem)) })
	wantErr(t, r.run(r.SQE().Read(fd, mem, 0, 0)).Err(), unix.EOPNOTSUPP)

	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_DIRECT); err != nil {
		t.Skipf("the temporary folder has no direct I/O: %v", err)
	}
	c := r.run(r.SQE().Read(fd, mem, 0, 0))
	if errors.Is(c.Err(), unix.EOPNOTSUPP) {
		t.Skip("the temporary folder's device has no poll queues")
	}
	equal(t, "read", c.Res, 4096)
}

func TestSQPollAffinityAndSharing(t *testing.T) {
	var allowed unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	r := newTestRing(t, Options{Flags: SetupSQPoll | SetupSQAff, SQPollCPU: uint32(cpu), SQPollIdle: 1})
	r.needsFeature(FeatNativeWorkers, "a polling thread that belongs to the process")
	shared := newTestRing(t, Options{Flags: SetupSQPoll, AttachTo: r.Ring, SQPollIdle: 1})
	shared.result(shared.SQE().Nop())

	thread := pollingThread(t, r)
	equal(t, "thread of the second ring", pollingThread(t, shared), thread)
	var got unix.CPUSet
	must(t, unix.SchedGetaffinity(thread, &got))
	equal(t, "thread is on the one CPU", got.Count() == 1 && got.IsSet(cpu), true)
}

func pollingThread(t *testing.T, r testRing) (thread int) {
	t.Helper()
	// The kernel leaves the thread out while it is busy with the ring.
	testenv.Eventually(t, "the ring names its thread", func() bool {
		info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", r.FD()))
		must(t, err)
		_, rest, _ := strings.Cut(string(info), "SqThread:")
		_, err = fmt.Sscan(rest, &thread)
		return err == nil && thread > 0
	})
	return thread
}

func TestRingWithoutDescriptor(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupNoMmap | SetupRegisteredFDOnly})
	equal(t, "descriptor", r.FD(), -1)
	must(t, r.RegisterFiles([]int32{-1}))
	wantErr(t, onAnotherThread(r.UnregisterFiles), unix.EEXIST)
	wantErr(t, r.UnregisterRingFD(), unix.EINVAL)
	// A thread has 16 slots, so Close must free each.
	for range 20 {
		must(t, newTestRing(t, Options{Flags: r.Flags()}).Close())
	}
}

func TestResize(t *testing.T) {
	wantErr(t, newTestRing(t, Options{}).Resize(8, 0), unix.EINVAL)
	for _, flags := range []SetupFlags{0, SetupNoMmap, SetupSQE128 | SetupCQE32, SetupSQRewind} {
		t.Run(fmt.Sprintf("%#x", flags), func(t *testing.T) {
			r := newTestRing(t, Options{Entries: 4, Flags: deferred | SetupNoSQArray | flags})
			from, into := pipe(t)
			r.SQE().Read(from, r.buffer(1), -1, 0).UserData(9)
			want := results{9: 1}
			for i := range uint64(3) {
				r.SQE().Nop().UserData(i)
				want[i] = 0
			}
			needs(t, "resizing", testenv.WithLockedMemory(t, func() error { return r.Resize(64, 256) }))
			equal(t, "space", r.SQSpace(), 64)
			wantErr(t, testenv.WithLockedMemory(t, func() error { return r.Resize(1, 2) }), unix.EOVERFLOW)
			for i := range uint64(60) {
				r.SQE().Nop().UserData(100 + i)
				want[100+i] = 0
			}
			write(t, into, "x")
			r.expect(want)
		})
	}
}

func TestOtherLayoutsAndWaitsDoNotAllocate(t *testing.T) {
	r := newTestRing(t, Options{Flags: SetupSQE128 | SetupCQE32})
	r.needsFeature(FeatMinTimeout, "a minimum wait")
	server, client := socketPair(t)
	msg, iov := r.msghdr(r.text("a"), r.text("b")), r.iovecs(r.buffer(2))
	var results [2]CQE32
	equal(t, "allocations", testing.AllocsPerRun(10, func() {
		r.SQE128().Sendmsg(client, msg, 0)
		r.SQE().Readv(server, iov, -1, 0)
		for got := 0; got < 2; got += r.Reap32(results[got:]) {
			must(t, r.SubmitAndWaitMinTimeout(1, -1, time.Microsecond))
		}
	}), 0)
	equal(t, "results", [2]int32{results[0].Res, results[1].Res}, [2]int32{2, 2})
}

func TestEntryOfALongRingKeepsNoOldCommand(t *testing.T) {
	r := newTestRing(t, Options{Entries: 1, Flags: SetupSQE128})
	long := r.SQE128()
	long.Command()[79] = 1
	long.Nop()
	if err := r.Submit(); err != nil {
		t.Fatal(err)
	}
	r.SQE().UringCmd(-1, 0) // A driver would read all 80 bytes.
	equal(t, "last byte of the command", long.Command()[79], 0)
}
