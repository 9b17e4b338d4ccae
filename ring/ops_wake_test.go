package ring

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMsgRing(t *testing.T) {
	r, other := newTestRing(t, Options{}), newTestRing(t, Options{})
	r.result(r.SQE().MsgRing(other.FD(), 7, 1))
	other.expect(results{1: 7})

	must(t, r.RegisterFiles([]int32{-1, int32(file(t, "text"))}))
	must(t, other.RegisterFiles([]int32{-1, -1, -1}))
	r.variant("sending files", r.SQE().MsgRingFD(other.FD(), 1, 2, 5, 0))
	other.expect(results{5: 0})
	equal(t, "read from the sent file", other.result(other.SQE().Read(2, r.buffer(8), 0, 0).Flags(FixedFile)), 4)

	r.variant("sending flags", r.SQE().MsgRingCQEFlags(other.FD(), 8, 2, 1<<20))
	equal(t, "message", other.next(), CQE{UserData: 2, Res: 8, Flags: 1 << 20})

	needs(t, "requests without a ring", withoutRing(SyncMsgRing(other.FD(), 9, 3)))
	other.expect(results{3: 9})
}

// withoutRing gives EINVAL for the errors of kernels that require a ring's descriptor.
func withoutRing(err error) error {
	if errors.Is(err, unix.EBADF) {
		return unix.EINVAL
	}
	return err
}

func TestFutexes(t *testing.T) {
	r := newTestRing(t, Options{})
	const flags = FutexSizeU32 | FutexPrivate
	words := keep(t, &[2]uint32{5, 6})
	wantErr(t, r.run(r.SQE().FutexWait(&words[0], 4, FutexMatchAny, flags)).Err(), unix.EAGAIN)

	r.SQE().FutexWait(&words[0], 5, 1, flags).UserData(1)
	r.SQE().FutexWake(&words[0], 1, 2, flags).UserData(2)
	r.expect(results{2: 0})
	r.SQE().FutexWake(&words[0], 1, 1, flags).UserData(2)
	r.expect(results{1: 0, 2: 1})

	r.SQE().FutexWaitv(keep(t, []FutexWaiter{{Value: 5, Futex: &words[0], Flags: flags}, {Value: 6, Futex: &words[1], Flags: flags}})).UserData(1)
	r.SQE().FutexWake(&words[1], 1, FutexMatchAny, flags).UserData(2)
	r.expect(results{1: 1, 2: 1})
}

func TestWaitid(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsOp(OpWaitid)
	self, err := os.Executable()
	must(t, err)
	child, err := os.StartProcess(self, []string{self, "-test.list=^$"}, &os.ProcAttr{})
	must(t, err)
	var info unix.Siginfo
	r.result(r.SQE().Waitid(unix.P_PID, child.Pid, &info, unix.WEXITED|unix.WNOWAIT))
	equal(t, "signal", info.Signo, int32(unix.SIGCHLD))
	_, err = child.Wait()
	must(t, err)
}
