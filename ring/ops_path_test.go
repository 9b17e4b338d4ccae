package ring

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func directory(t *testing.T) (string, int) {
	t.Helper()
	path := t.TempDir()
	fd, err := unix.Open(path, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	must(t, err)
	closeLater(t, fd)
	return path, fd
}

func TestNames(t *testing.T) {
	r := newTestRing(t, Options{})
	_, first := directory(t)
	path, second := directory(t)
	mode := func(dir int, name string) uint32 {
		var stat unix.Stat_t
		if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); !errors.Is(err, unix.ENOENT) {
			must(t, err)
		}
		return stat.Mode
	}
	const regular = unix.S_IFREG | 0o600
	closeLater(t, r.result(r.SQE().Openat(first, r.cstring("a"), unix.O_CREAT|unix.O_CLOEXEC, 0o600)))
	r.result(r.SQE().Renameat(first, r.cstring("a"), second, r.cstring("b"), unix.RENAME_NOREPLACE))
	equal(t, "modes after the rename", [2]uint32{mode(first, "a"), mode(second, "b")}, [2]uint32{0, regular})
	r.result(r.SQE().Linkat(second, r.cstring("b"), first, r.cstring("c"), 0))
	r.result(r.SQE().Unlinkat(second, r.cstring("b"), 0))
	equal(t, "modes after the link", [2]uint32{mode(second, "b"), mode(first, "c")}, [2]uint32{0, regular})

	r.result(r.SQE().Mkdirat(first, r.cstring("d"), 0o700))
	equal(t, "mode of the directory", mode(first, "d")&^unix.S_ISGID, unix.S_IFDIR|0o700)
	r.result(r.SQE().Unlinkat(first, r.cstring("d"), unix.AT_REMOVEDIR))
	r.result(r.SQE().Symlinkat(r.cstring("target"), second, r.cstring("e")))
	target, err := os.Readlink(path + "/e")
	must(t, err)
	equal(t, "target", target, "target")
}

func TestXattrs(t *testing.T) {
	r := newTestRing(t, Options{})
	path, fd := directory(t)
	if err := unix.Fsetxattr(fd, "user.a", nil, 0); errors.Is(err, unix.EOPNOTSUPP) {
		t.Skip("the temporary folder has no extended attributes")
	}
	name, value := r.cstring("user.a"), r.buffer(16)
	r.result(r.SQE().Setxattr(r.cstring(path), name, r.text("by path"), unix.XATTR_REPLACE))
	equal(t, "value", string(value[:r.result(r.SQE().Fgetxattr(fd, name, value))]), "by path")
	wantErr(t, r.run(r.SQE().Fsetxattr(fd, name, value, unix.XATTR_CREATE)).Err(), unix.EEXIST)
	r.result(r.SQE().Fsetxattr(fd, name, r.text("by fd"), 0))
	equal(t, "value", string(value[:r.result(r.SQE().Getxattr(r.cstring(path), name, value))]), "by fd")
}
