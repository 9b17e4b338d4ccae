package proactor

import (
	"errors"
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
	if err := outcome(e.ring); !errors.Is(err, unix.EACCES) {
		t.Errorf("a write gave %v", err)
	}
}
