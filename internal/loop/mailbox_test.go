package loop

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/testenv"
)

// A waitingEngine records how it is asked to wait.
type waitingEngine struct {
	aio.Engine
	during  func()
	timeout time.Duration
	wakes   int
}

func (e *waitingEngine) Wake() { e.wakes++ }

func (e *waitingEngine) Wait(timeout time.Duration) []*aio.Op {
	e.timeout = timeout
	e.during()
	return nil
}

func (*waitingEngine) Woken() {}

func TestMailEndsAWaitOrPreventsIt(t *testing.T) {
	engine := &waitingEngine{during: func() {}}
	l := &Loop{Engine: engine}
	var task Task
	task.Init(l, engine)

	l.wait(aio.Forever)
	task.Waker().Wake()
	l.wait(aio.Forever)
	if engine.timeout != 0 || engine.wakes != 0 {
		t.Errorf("mail before a wait gave a timeout of %v and %d wake-ups, want neither", engine.timeout, engine.wakes)
	}

	l.deliverMail()
	engine.during = task.Waker().Wake
	l.wait(aio.Forever)
	if engine.timeout != aio.Forever || engine.wakes != 1 {
		t.Errorf("mail during a wait of %v gave %d wake-ups, want one", engine.timeout, engine.wakes)
	}
}

func TestACallMayWakeATaskOfAStoppedLoop(t *testing.T) {
	engine := &waitingEngine{}
	l := &Loop{Engine: engine}
	var returned atomic.Int32
	call := func() {
		var task Task
		task.Init(l, engine)
		l.Call(task.Waker().Wake)
		returned.Add(1)
	}

	go call()
	testenv.Eventually(t, "the first call is queued", l.mailbox.hasMail.Load)
	go func() {
		l.closeMailbox()
		call()
	}()
	testenv.Eventually(t, "both calls have returned", func() bool { return returned.Load() == 2 })
}
