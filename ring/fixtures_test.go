package ring

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// waitTimeout bounds every wait. It is long because emulated machines are slow.
const waitTimeout = 30 * time.Second

// A testRing is a ring on the test's own locked thread, with ways to wait for results.
type testRing struct {
	*Ring
	t testing.TB
}

func newTestRing(t testing.TB, o Options) testRing {
	t.Helper()
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	if o.Entries == 0 {
		o.Entries = 16
	}
	var r *Ring
	err := testenv.WithLockedMemory(t, func() (err error) {
		r, err = New(o)
		return err
	})
	if errors.Is(err, unix.EOPNOTSUPP) {
		t.Skip(err) // The kernel is too old.
	}
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		testenv.Missing(t, "needs io_uring: %v", err)
	}
	if o.Flags != 0 {
		needs(t, "these setup flags", err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return testRing{r, t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// needs skips the test if err is how an older kernel refuses a feature.
func needs(t testing.TB, feature string, err error) {
	t.Helper()
	if errors.Is(err, unix.EINVAL) {
		t.Skipf("this kernel lacks %s: %v", feature, err)
	}
	must(t, err)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantErr(t testing.TB, err error, want unix.Errno) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// failed is the result of a request that ends with errno.
func failed(errno unix.Errno) int32 { return -int32(errno) }

// keep holds v reachable until the test ends.
func keep[T any](t testing.TB, v T) T {
	t.Cleanup(func() { runtime.KeepAlive(v) })
	return v
}

func (r testRing) buffer(n int) []byte    { return keep(r.t, make([]byte, n)) }
func (r testRing) text(s string) []byte   { return keep(r.t, []byte(s)) }
func (r testRing) cstring(s string) *byte { return &r.text(s + "\x00")[0] }
func (r testRing) after(d time.Duration) *unix.Timespec {
	return keep(r.t, new(unix.NsecToTimespec(int64(d))))
}

// collect submits, and returns the next n results.
func (r testRing) collect(n int) []CQE {
	r.t.Helper()
	cqes := make([]CQE, n)
	for got, start := 0, time.Now(); got < n; got += r.Reap(cqes[got:]) {
		if time.Since(start) > waitTimeout {
			r.t.Fatalf("gave up waiting for %d results, with %+v", n, cqes[:got])
		}
		if err := r.SubmitAndWait(1, waitTimeout); !errors.Is(err, unix.EBUSY) {
			must(r.t, err)
		}
	}
	return cqes
}

func (r testRing) next() CQE {
	r.t.Helper()
	return r.collect(1)[0]
}

// results maps user data to the result of that request.
type results map[uint64]int32

// expect checks the next results, in any order.
func (r testRing) expect(want results) {
	r.t.Helper()
	for _, c := range r.collect(len(want)) {
		if res, ok := want[c.UserData]; !ok || res != c.Res {
			r.t.Fatalf("got %+v (%v), want one of %v", c, c.Err(), want)
		}
		delete(want, c.UserData)
	}
}

func (r testRing) needsOp(op Opcode) {
	r.t.Helper()
	p, err := r.Probe()
	must(r.t, err)
	if !p.Supports(op) {
		r.t.Skipf("this kernel lacks %v", op)
	}
}

func closeLater(t testing.TB, fds ...int) {
	for _, fd := range fds {
		t.Cleanup(func() { must(t, unix.Close(fd)) })
	}
}

func pipe(t testing.TB) (read, write int) {
	t.Helper()
	var fds [2]int
	must(t, unix.Pipe2(fds[:], unix.O_CLOEXEC))
	closeLater(t, fds[:]...)
	return fds[0], fds[1]
}

func socketPair(t testing.TB) (int, int) {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	closeLater(t, fds[:]...)
	return fds[0], fds[1]
}

func tcpSocket(t testing.TB) int {
	t.Helper()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	closeLater(t, fd)
	return fd
}

func listen(t testing.TB) int {
	t.Helper()
	fd := tcpSocket(t)
	must(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must(t, unix.Listen(fd, 8))
	return fd
}

func dial(t testing.TB, listener int) int {
	t.Helper()
	addr, err := unix.Getsockname(listener)
	must(t, err)
	fd := tcpSocket(t)
	must(t, unix.Connect(fd, addr))
	return fd
}

func tcpPair(t testing.TB) (server, client int) {
	t.Helper()
	listener := listen(t)
	client = dial(t, listener)
	server, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
	must(t, err)
	closeLater(t, server)
	return server, client
}

func file(t testing.TB, content string) int {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	must(t, err)
	closeLater(t, fd)
	return fd
}

func write(t testing.TB, fd int, s string) {
	t.Helper()
	n, err := unix.Write(fd, []byte(s))
	must(t, err)
	equal(t, "bytes written", n, len(s))
}

func read(t testing.TB, fd int) string {
	t.Helper()
	buf := make([]byte, 256)
	n, err := unix.Read(fd, buf)
	must(t, err)
	return string(buf[:n])
}

func (r testRing) needsFeature(f Features, name string) {
	r.t.Helper()
	if r.Features()&f == 0 {
		r.t.Skipf("this kernel lacks %s", name)
	}
}

// iovecs describes the buffers, and keeps them reachable.
func (r testRing) iovecs(bufs ...[]byte) []unix.Iovec {
	return keep(r.t, iovecs(bufs))
}

func (r testRing) msghdr(bufs ...[]byte) *unix.Msghdr {
	return keep(r.t, &unix.Msghdr{Iov: &r.iovecs(bufs...)[0], Iovlen: uint64(len(bufs))})
}

// run completes the one entry that is prepared, and skips the test if the kernel lacks its operation.
func (r testRing) run(s *SQE) CQE {
	r.t.Helper()
	r.needsOp(s.opcode)
	return r.next()
}

// result is run for a request that must succeed.
func (r testRing) result(s *SQE) int {
	r.t.Helper()
	c := r.run(s)
	must(r.t, c.Err())
	return int(c.Res)
}

// variant is result for a variant of an operation, which an older kernel refuses with EINVAL.
func (r testRing) variant(name string, s *SQE) int {
	r.t.Helper()
	c := r.run(s)
	needs(r.t, name, c.Err())
	return int(c.Res)
}
