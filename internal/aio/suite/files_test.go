package suite

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

var lanes = map[string]*aio.Lane{"on the loop": nil, "in a lane": aio.NewLane(2)}

func TestFileSpansReachTheSocket(t *testing.T) {
	for _, kind := range []aio.Kind{aio.SendFile, aio.Splice} {
		for where, lane := range lanes {
			t.Run(kind.String()+" "+where, func(t *testing.T) {
				allEnginesAtOnce(t, func(h *harness) {
					const skip = 4099
					data := noise(1<<20 + 77)
					file, _ := h.file(data)
					h.transfer(data[skip:], func(socket aio.Socket, sent int) aio.Op {
						return aio.Op{Kind: kind, Socket: socket, File: file, Offset: int64(skip + sent), Length: 300_000, Lane: lane}
					})
					socket, _ := h.connect(1)
					h.expect(h.start(aio.Op{Kind: kind, Socket: socket, File: file, Offset: int64(len(data)), Length: 10, Lane: lane}), 0, 0)
				})
			})
		}
	}
}

func TestReadWorksInsideAndOutsideThePool(t *testing.T) {
	pool, err := unix.Mmap(-1, 0, 2<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(pool) //nolint:errcheck // Nothing is left to check.
	eachEngine(t, func(h *harness) {
		data := noise(200_000)
		file, _ := h.file(data)
		if pinned := h.Register(pool); pinned != 0 && pinned != len(pool) {
			h.t.Errorf("%d bytes are pinned", pinned)
		}
		for _, lane := range lanes {
			for _, buf := range [][]byte{pool[12345:][:70_000], make([]byte, 70_000)} {
				var got []byte
				for more := true; more; {
					op := h.do(aio.Op{Kind: aio.Read, File: file, Offset: int64(len(got)), Buf: buf, Lane: lane})
					if op.Err != 0 {
						h.t.Fatal(op.Err)
					}
					got, more = append(got, buf[:op.N]...), op.N > 0
				}
				if !bytes.Equal(got, data) {
					h.t.Errorf("read %d bytes, which are not the file", len(got))
				}
			}
		}
		if h.Residency(file, 5, 100_000) == aio.Absent {
			h.t.Error("a file that was just read is not resident")
		}
	})
}

func TestOpenIsConfinedAndDescribesTheFile(t *testing.T) {
	eachEngine(t, func(h *harness) {
		_, folder := h.file(noise(1234))
		open := func(path string) *aio.Op {
			return h.start(aio.Op{Kind: aio.Open, File: folder, Opening: &aio.Opening{
				Path: append([]byte(path), 0), How: unix.OpenHow{Flags: unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH},
			}})
		}
		missing := h.await(open("missing"))
		if missing.Err == unix.ENOSYS {
			h.t.Skip("this kernel has no openat2")
		}
		h.expect(missing, 0, unix.ENOENT)
		h.expect(open("../"), 0, unix.EXDEV)
		for _, lane := range lanes {
			op := h.await(open("file"))
			if op.Err != 0 || op.Opening.Stat.Size != 1234 {
				h.t.Fatalf("opened a file of %d bytes, with %v", op.Opening.Stat.Size, op.Err)
			}
			h.expect(h.start(aio.Op{Kind: aio.CloseFile, File: op.N, Lane: lane}), 0, 0)
			if _, err := unix.FcntlInt(uintptr(op.N), unix.F_GETFD, 0); err != unix.EBADF {
				h.t.Errorf("the file is still open: %v", err)
			}
		}
	})
}

func TestCallRunsItsFunction(t *testing.T) {
	eachEngine(t, func(h *harness) {
		runs := 0
		h.expect(h.start(aio.Op{Kind: aio.Call, Lane: aio.NewLane(1), Func: func() { runs++ }}), 0, 0)
		if runs != 1 {
			h.t.Errorf("it ran %d times", runs)
		}
	})
}

func TestAStuckLaneHoldsUpOnlyItself(t *testing.T) {
	eachEngine(t, func(h *harness) {
		if strings.HasSuffix(h.t.Name(), "/sim") {
			h.t.Skip("the simulator has no threads to block")
		}
		lane, entered, release := aio.NewLane(1), make(chan struct{}), make(chan struct{})
		stuck := h.start(aio.Op{Kind: aio.Call, Lane: lane, Func: func() { close(entered); <-release }})
		queued := h.start(aio.Op{Kind: aio.Call, Lane: lane, Func: func() { h.t.Error("a cancelled call ran") }})
		<-entered
		h.expect(h.start(aio.Op{Kind: aio.Call, Lane: aio.NewLane(1), Func: func() {}}), 0, 0)
		h.Cancel(h.pending(queued))
		h.expect(queued, 0, unix.ECANCELED)
		h.Cancel(stuck)
		h.pending(stuck)
		close(release)
		h.expect(stuck, 0, 0)
	})
}

func TestAPromptReadNeverGetsAnEarlierFileWithItsNumber(t *testing.T) {
	eachEngine(t, func(h *harness) {
		for _, content := range []string{"first", "other"} {
			original, _ := h.file([]byte(content))
			file, err := unix.FcntlInt(uintptr(original), unix.F_DUPFD_CLOEXEC, 900) // Both get the same number.
			if err != nil {
				h.t.Fatal(err)
			}
			for range 2 {
				op := h.do(aio.Op{Kind: aio.Read, File: file, Buf: make([]byte, 10), Lane: lanes["in a lane"], Flags: aio.Prompt})
				if got := string(op.Buf[:op.N]); got == "" || got != content[:len(got)] { // A read may be short.
					h.t.Errorf("read %q with error %v, want %q", got, op.Err, content)
				}
			}
			h.expect(h.start(aio.Op{Kind: aio.CloseFile, File: file, Lane: lanes["in a lane"]}), 0, 0)
		}
	})
}
