package proactor

import (
	"errors"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestTheEnginesRingDoesNothingElse(t *testing.T) {
	testenv.Ring(t)
	runtime.LockOSThread()
	e, err := newEngine(aio.Config{Loops: 1, Slots: 1}, aio.Tuning{})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	e.ring.SQE().Write(-1, nil, 0, 0)
	if err := submitAndWaitOne(e.ring); !errors.Is(err, unix.EACCES) {
		t.Errorf("a write gave %v", err)
	}
}

func TestPagesAreRegisteredAsTheyAreUsed(t *testing.T) {
	testenv.Ring(t)
	testenv.Root(t, "lock the whole pool")
	runtime.LockOSThread()
	e, err := newEngine(aio.Config{Loops: 1, Slots: 1}, aio.Tuning{Ring: aio.FixedBuffers})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	memory := make([]byte, 8*hugePage)
	if n := e.Register(memory); n != len(memory) || e.pool.pages[5] != untried {
		t.Fatalf("it takes %d bytes, as %v", n, e.pool.pages)
	}
	file, err := os.Open(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	buf := memory[5*hugePage+100:][:4]
	index, ok := e.fixedIndex(buf)
	e.ring.SQE().ReadFixed(int(file.Fd()), buf, 0, index, 0)
	if err := submitAndWaitOne(e.ring); !ok || err != nil || string(buf) != "\x7fELF" {
		t.Errorf("buffer %d, %v: read %q, error %v", index, ok, buf, err)
	}
	if _, ok := e.fixedIndex(memory[hugePage-1:][:2]); ok {
		t.Error("one buffer holds parts of two pages")
	}
}

func TestSetupWaitsForLockedMemoryThatIsReleasedLate(t *testing.T) {
	results := []error{unix.ENOMEM, unix.ENOMEM, unix.EPERM, nil}
	_, err := withLockedMemory(func() (int, error) {
		next := results[0]
		results = results[1:]
		return 0, next
	})
	if !errors.Is(err, unix.EPERM) {
		t.Errorf("got %v, want the first error that is not ENOMEM", err)
	}
}
