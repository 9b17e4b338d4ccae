package ring

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestEventFD(t *testing.T) {
	r := newTestRing(t, Options{})
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	must(t, err)
	closeLater(t, fd)
	signalsNop := func() bool {
		r.result(r.SQE().Nop())
		_, err := unix.Read(fd, make([]byte, 8))
		return err == nil
	}
	must(t, r.RegisterEventFD(fd))
	r.EnableEventFD(false)
	equal(t, "signal while paused", signalsNop(), false)
	r.EnableEventFD(true)
	equal(t, "signal", signalsNop(), true)
	must(t, r.UnregisterEventFD())
	equal(t, "signal once unregistered", signalsNop(), false)
	must(t, r.RegisterEventFDAsync(fd))
	equal(t, "signal without a worker", signalsNop(), false)
	wantErr(t, r.RegisterEventFD(fd), unix.EBUSY)
}

func TestRegisterClock(t *testing.T) {
	r := newTestRing(t, Options{})
	needs(t, "a choice of clock", r.RegisterClock(unix.CLOCK_BOOTTIME))
	wantErr(t, r.RegisterClock(unix.CLOCK_REALTIME), unix.EINVAL)
}

func TestRegisteredWaits(t *testing.T) {
	const short = 10 * time.Millisecond
	r := newTestRing(t, Options{Flags: SetupDisabled})
	needs(t, "registered waits", testenv.WithLockedMemory(t, func() error {
		return r.RegisterWaits([]Wait{{Timeout: waitTimeout}, {Timeout: short}})
	}))
	must(t, r.Enable())
	wantErr(t, r.SubmitAndWaitReg(1, 2), unix.EINVAL)
	testenv.Eventually(t, "a wait lasts for the second timeout", func() bool {
		start := time.Now()
		must(t, r.SubmitAndWaitReg(1, 1))
		took := time.Since(start)
		return took >= short && took < waitTimeout
	})
}
