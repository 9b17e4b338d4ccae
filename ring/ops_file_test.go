package ring

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadAndWrite(t *testing.T) {
	r := newTestRing(t, Options{})
	fd := file(t, "0123456789")
	r.SQE().Write(fd, r.text("abc"), 2, 0)
	r.expect(results{0: 3})
	r.SQE().Write(fd, r.text("z"), 0, unix.RWF_APPEND)
	r.expect(results{0: 1})

	buf := r.buffer(6)
	for _, c := range []struct {
		off  int64
		want string
	}{{1, "1abc56"}, {8, "89z"}, {1 << 32, ""}, {-1, "01abc5"}, {-1, "6789z"}} {
		r.SQE().Read(fd, buf, c.off, 0)
		equal(t, "data", string(buf[:r.next().Res]), c.want)
	}

	r.SQE().Read(fd, nil, 0, 0).UserData(1)
	r.SQE().Read(fd, buf, 0, 1<<30).UserData(2)
	r.SQE().Read(-1, buf, 0, 0).UserData(3)
	r.expect(results{1: 0, 2: failed(unix.EOPNOTSUPP), 3: failed(unix.EBADF)})
}

func TestSplice(t *testing.T) {
	r := newTestRing(t, Options{})
	fd := file(t, "0123456789")
	pipeOut, pipeIn := pipe(t)
	server, client := tcpPair(t)
	r.SQE().Splice(fd, 3, pipeIn, -1, 4, 0).UserData(1).Flags(Link)
	r.SQE().Splice(pipeOut, -1, server, -1, 4, 0).UserData(2)
	r.expect(results{1: 4, 2: 4})
	equal(t, "data", read(t, client), "3456")

	must(t, r.RegisterFiles([]int32{int32(pipeOut), int32(fd)}))
	write(t, pipeIn, "ab")
	r.SQE().Splice(0, -1, 1, 5, 2, SpliceFixedIn).Flags(FixedFile)
	r.expect(results{0: 2})
	equal(t, "file", read(t, fd), "01234ab789")
}

func TestOpenStatClose(t *testing.T) {
	r := newTestRing(t, Options{})
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "name"), []byte("hello"), 0o600))
	must(t, os.Symlink("name", filepath.Join(dir, "link")))
	root, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	must(t, err)
	closeLater(t, root)

	how := keep(t, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH})
	r.SQE().Openat2(root, r.cstring("absent"), how).UserData(1)
	r.SQE().Openat2(root, r.cstring("/"), how).UserData(2)
	r.expect(results{1: failed(unix.ENOENT), 2: failed(unix.EXDEV)})

	r.SQE().Openat2(root, r.cstring("name"), how)
	c := r.next()
	must(t, c.Err())
	fd := int(c.Res)

	var ofFile, ofLink unix.Statx_t
	r.SQE().Statx(fd, r.cstring(""), unix.AT_EMPTY_PATH, unix.STATX_SIZE, &ofFile).UserData(1)
	r.SQE().Statx(root, r.cstring("link"), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &ofLink).UserData(2)
	r.expect(results{1: 0, 2: 0})
	equal(t, "size", ofFile.Size, 5)
	equal(t, "type", ofLink.Mode&unix.S_IFMT, unix.S_IFLNK)

	r.SQE().Close(fd)
	r.expect(results{0: 0})
	_, err = unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	wantErr(t, err, unix.EBADF)
}

func contents(t *testing.T, fd int) string {
	t.Helper()
	buf := make([]byte, 256)
	n, err := unix.Pread(fd, buf, 0)
	must(t, err)
	return string(buf[:n])
}

func size(t *testing.T, fd int) int64 {
	t.Helper()
	var stat unix.Stat_t
	must(t, unix.Fstat(fd, &stat))
	return stat.Size
}

func TestVectoredAndFixedTransfers(t *testing.T) {
	r := newTestRing(t, Options{})
	fd, buf := file(t, "........"), r.text("abcd")
	r.registerBuffers(r.buffer(1), buf)
	swapped := r.iovecs(buf[2:], buf[:2])

	equal(t, "written", r.result(r.SQE().Writev(fd, swapped, 1, 0)), 4)
	equal(t, "written", r.result(r.SQE().WriteFixed(fd, buf[1:3], 6, 1, 0)), 2)
	equal(t, "file", contents(t, fd), ".cdab.bc")
	equal(t, "read", r.result(r.SQE().Readv(fd, swapped, 4, 0)), 4)
	equal(t, "buffer", string(buf), "bcb.")

	equal(t, "read", r.result(r.SQE().ReadvFixed(fd, swapped, 1, 1, 0)), 4)
	equal(t, "buffer", string(buf), "abcd")
	equal(t, "written", r.result(r.SQE().WritevFixed(fd, swapped, 4, 1, 0)), 4)
	equal(t, "file", contents(t, fd), ".cdacdab")
}

func TestReadMultishot(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsOp(OpReadMultishot)
	b := r.bufferRing(4, 8)
	from, into := pipe(t)
	r.SQE().ReadMultishot(from, group)
	for _, text := range []string{"one", "two"} {
		write(t, into, text)
		received(t, b, r.next(), text)
	}
}

func TestSyncAndSize(t *testing.T) {
	r := newTestRing(t, Options{})
	fd := file(t, "text")
	from, _ := pipe(t)
	r.result(r.SQE().Fsync(fd, FsyncDatasync).Flags(Drain))
	wantErr(t, r.run(r.SQE().Fsync(from, 0)).Err(), unix.EINVAL)
	r.result(r.SQE().SyncFileRange(fd, 0, 4, unix.SYNC_FILE_RANGE_WRITE))
	wantErr(t, r.run(r.SQE().SyncFileRange(from, 0, 4, 0)).Err(), unix.ESPIPE)
	r.result(r.SQE().Fallocate(fd, 0, 100, 23))
	r.result(r.SQE().Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, 0, 500))
	equal(t, "size", size(t, fd), 123)
	r.result(r.SQE().Ftruncate(fd, 2))
	equal(t, "file", contents(t, fd), "te")
}

func TestAdvice(t *testing.T) {
	r := newTestRing(t, Options{})
	fd := file(t, "text")
	r.result(r.SQE().Fadvise(fd, 0, 4, unix.FADV_RANDOM))
	wantErr(t, r.run(r.SQE().Fadvise(fd, 0, 4, 99)).Err(), unix.EINVAL)

	page := wholePages(1)
	mem, err := mapAnonymous(2 * page)
	must(t, err)
	t.Cleanup(func() { must(t, unmap(mem)) })
	mem[0], mem[page] = 1, 1
	r.result(r.SQE().Madvise(mem[:page], unix.MADV_DONTNEED))
	equal(t, "first bytes of the pages", [2]byte{mem[0], mem[page]}, [2]byte{0, 1})
	r.variant("advice on 4 GiB", r.SQE().Fadvise(fd, 0, 1<<32, unix.FADV_RANDOM))
}

func TestTeeAndPipe(t *testing.T) {
	r := newTestRing(t, Options{})
	from, into := pipe(t)
	copyFrom, copyInto := pipe(t)
	write(t, into, "text")
	equal(t, "copied", r.result(r.SQE().Tee(from, copyInto, 3, 0)), 3)
	equal(t, "both pipes", read(t, from)+" "+read(t, copyFrom), "text tex")

	var fds [2]int32
	r.result(r.SQE().Pipe(&fds, unix.O_CLOEXEC))
	closeLater(t, int(fds[0]), int(fds[1]))
	write(t, int(fds[1]), "new")
	equal(t, "data", read(t, int(fds[0])), "new")
}
