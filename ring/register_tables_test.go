package ring

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestDirectDescriptors(t *testing.T) {
	r := newTestRing(t, Options{})
	needs(t, "sparse tables", r.RegisterFilesSparse(8))
	open := func(slot int) *SQE { return r.SQE().Openat(unix.AT_FDCWD, r.cstring("/dev/zero"), 0, 0).Direct(slot) }
	readSlot := func(slot int) CQE { return r.run(r.SQE().Read(slot, r.buffer(3), 0, 0).Flags(FixedFile)) }
	r.result(open(0))
	equal(t, "read", readSlot(0).Res, 3)
	r.result(r.SQE().CloseDirect(0))
	wantErr(t, readSlot(0).Err(), unix.EBADF)

	needs(t, "ranges of slots", r.RegisterFileAllocRange(5, 1))
	equal(t, "chosen slot", r.result(open(AllocSlot)), 5)
	wantErr(t, r.run(open(AllocSlot)).Err(), unix.ENFILE)

	c := r.run(r.SQE().FixedFDInstall(5, 0))
	accepted(t, c)
	equal(t, "bytes read", len(read(t, int(c.Res))), 256)
}

func TestTags(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsFeature(FeatRsrcTags, "tags")
	fd := int32(file(t, "text"))
	wantErr(t, r.RegisterFilesTags([]int32{fd, fd}, []uint64{1}), unix.EINVAL)
	must(t, r.RegisterFilesTags([]int32{fd, fd}, []uint64{0, 1}))
	must(t, r.UpdateFileTag(1, fd, 2))
	r.expect(results{1: 0})
	must(t, r.UpdateFileTag(1, -1, 0))
	r.expect(results{2: 0})

	must(t, testenv.WithLockedMemory(t, func() error { return r.RegisterBuffersTags([][]byte{r.buffer(1)}, []uint64{3}) }))
	wantErr(t, r.UpdateBufferTag(-1, nil, 0), unix.EINVAL)
	wantErr(t, r.UpdateBufferTag(1, nil, 0), unix.EINVAL)
	must(t, r.UpdateBufferTag(0, nil, 0))
	r.expect(results{3: 0})
}

func TestCloneBuffers(t *testing.T) {
	source, r := newTestRing(t, Options{}), newTestRing(t, Options{})
	fd, buf := file(t, "text"), r.buffer(4)
	needs(t, "sparse tables", source.RegisterBuffersSparse(2))
	must(t, testenv.WithLockedMemory(t, func() error { return source.UpdateBuffer(1, buf) }))
	needs(t, "cloning buffers", r.CloneBuffers(source.Ring))
	equal(t, "read", r.result(r.SQE().ReadFixed(fd, buf, 0, 1, 0)), 4)

	wantErr(t, r.CloneBuffersOffset(source.Ring, 0, 2, 1), unix.EINVAL)
	err := r.CloneBuffersOffset(source.Ring, 2, 1, 1)
	if errors.Is(err, unix.EBUSY) {
		t.Skip("this kernel lacks cloning into a table")
	}
	must(t, err)
	must(t, source.Close())
	equal(t, "read", r.result(r.SQE().ReadFixed(fd, buf, 1, 2, 0)), 3)
	equal(t, "the ring keeps the buffer reachable", &r.buffers[2][0], &buf[0])
}
