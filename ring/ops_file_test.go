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
