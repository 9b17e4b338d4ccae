package ring

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

func (r testRing) registerBuffers(bufs ...[]byte) {
	r.t.Helper()
	must(r.t, testenv.WithLockedMemory(r.t, func() error { return r.RegisterBuffers(bufs) }))
}

func TestRegisteredBuffers(t *testing.T) {
	r := newTestRing(t, Options{})
	fd := file(t, "0123456789")
	buf := r.text("........")
	wantErr(t, r.RegisterBuffers(nil), unix.EINVAL)
	r.registerBuffers(r.buffer(8), buf)
	wantErr(t, r.RegisterBuffers([][]byte{buf}), unix.EBUSY)

	r.SQE().ReadFixed(fd, buf[2:6], 3, 1, 0).UserData(1)
	r.SQE().ReadFixed(fd, buf, 0, 0, 0).UserData(2)
	r.expect(results{1: 4, 2: failed(unix.EFAULT)})
	equal(t, "buffer", string(buf), "..3456..")

	must(t, r.UnregisterBuffers())
	wantErr(t, r.UnregisterBuffers(), unix.ENXIO)
	r.SQE().ReadFixed(fd, buf, 0, 1, 0)
	wantErr(t, r.next().Err(), unix.EFAULT)
}

func TestRegisteredFiles(t *testing.T) {
	r := newTestRing(t, Options{})
	one, two := int32(file(t, "1")), int32(file(t, "22"))
	empty := failed(unix.EBADF)
	wantSizes := func(want results) {
		t.Helper()
		for slot := range want {
			r.SQE().Read(int(slot), r.buffer(8), 0, 0).UserData(slot).Flags(FixedFile)
		}
		r.expect(want)
	}

	must(t, r.RegisterFiles([]int32{one, -1, -1}))
	wantSizes(results{0: 1, 1: empty, 2: empty})

	must(t, r.UpdateFiles(1, []int32{two, one}))
	wantSizes(results{0: 1, 1: 2, 2: 1})

	r.SQE().FilesUpdate(keep(t, []int32{-1, two}), 1)
	r.expect(results{0: 2})
	wantSizes(results{0: 1, 1: empty, 2: 2})

	const notOpen = 1 << 30
	wantErr(t, r.UpdateFiles(0, []int32{two, notOpen}), unix.EBADF)
	wantErr(t, r.UpdateFiles(3, []int32{one}), unix.EINVAL)
	wantErr(t, r.UpdateFiles(1<<32, []int32{one}), unix.EINVAL)
	wantSizes(results{0: 2})

	must(t, r.UnregisterFiles())
	wantSizes(results{0: empty})
}

func TestRegisteredRingFD(t *testing.T) {
	// A thread has 16 slots, so a leak would show.
	for range 20 {
		r := newTestRing(t, Options{})
		needs(t, "registered ring descriptors", r.RegisterRingFD())
		must(t, r.RegisterRingFD())

		// With the ordinary descriptor out of use, only the registered one can work.
		fd := r.fd
		r.fd = 1 << 30
		r.SQE().Nop()
		err := r.Submit()
		r.fd = fd
		must(t, err)
		r.expect(results{0: 0})
		must(t, r.Close())
	}
}

func TestCloseLeavesAnotherThreadsSlotAlone(t *testing.T) {
	r := newTestRing(t, Options{})
	needs(t, "registered ring descriptors", r.RegisterRingFD())
	stranger := newTestRing(t, Options{})
	stranger.fdThread, stranger.fdSlot = r.fdThread+1, r.fdSlot
	must(t, stranger.Close())
	r.SQE().Nop()
	r.expect(results{0: 0})
}

func TestSetMaxWorkers(t *testing.T) {
	r := newTestRing(t, Options{})
	r.SQE().Nop()
	r.next()
	needs(t, "worker limits", r.SetMaxWorkers(2, 3))

	// Zeroes change nothing, and the kernel answers with the limits in force.
	var limits [2]uint32
	_, err := r.register("read worker limits", registerMaxWorkers, unsafe.Pointer(&limits), len(limits))
	must(t, err)
	equal(t, "limits", limits, [2]uint32{2, 3})
}

func TestUnregisterRingFD(t *testing.T) {
	r := newTestRing(t, Options{})
	wantErr(t, r.UnregisterRingFD(), unix.EINVAL)
	needs(t, "registered ring descriptors", r.RegisterRingFD())
	must(t, r.UnregisterRingFD())
	r.SQE().Nop()
	must(t, onAnotherThread(r.Submit))
	r.expect(results{0: 0})
}

func TestPersonality(t *testing.T) {
	r := newTestRing(t, Options{})
	id, err := r.RegisterPersonality()
	must(t, err)
	r.result(r.SQE().Nop().Personality(id))
	must(t, r.UnregisterPersonality(id))
	wantErr(t, r.run(r.SQE().Nop().Personality(id)).Err(), unix.EINVAL)
}

func TestWorkerAffinity(t *testing.T) {
	r := newTestRing(t, Options{})
	var cpus unix.CPUSet
	must(t, unix.SchedGetaffinity(0, &cpus))
	needs(t, "affinity of workers", r.RegisterIOWQAff(&cpus))
	r.result(r.SQE().Nop().Flags(Async))
	must(t, r.UnregisterIOWQAff())
}

func TestRawRegister(t *testing.T) {
	r := newTestRing(t, Options{})
	id, err := r.Register(registerPersonality, nil, 0)
	must(t, err)
	must(t, r.UnregisterPersonality(uint16(id)))
}

func TestQuery(t *testing.T) {
	r := newTestRing(t, Options{})
	c, err := Query()
	needs(t, "queries", withoutRing(err))
	equal(t, "features", c.Features, uint64(r.Features()))
	t.Logf("the kernel has %d operations, %d registrations and setup flags %#x", c.Ops, c.Registrations, c.SetupFlags)
}
