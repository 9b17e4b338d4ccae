package host

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// A blocking socket with a slow reader takes the place of a disk.
func TestPerformReportsHowLongTheLoopSlept(t *testing.T) {
	const size, delay = 1 << 20, 50 * time.Millisecond
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, make([]byte, size), 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	_ = unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_SNDBUF, 4096)
	go func() {
		reader := os.NewFile(uintptr(pair[1]), "reader")
		defer reader.Close()
		_, _ = reader.Read(make([]byte, 1))
		time.Sleep(delay)
		_, _ = io.Copy(io.Discard, reader)
	}()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	results := Results{Inbox: new(Inbox)}
	op := aio.Op{Kind: aio.SendFile, Socket: aio.Socket{FD: int32(pair[0])}, File: int(file.Fd()), Length: size, Flags: aio.IfResident}
	results.Perform(&op)
	if op.N == size && op.Took < delay || op.Err != 0 || len(results.Take()) != 1 {
		t.Errorf("sent %d bytes with error %v in %v, want at least %v", op.N, op.Err, op.Took, delay)
	}
}
