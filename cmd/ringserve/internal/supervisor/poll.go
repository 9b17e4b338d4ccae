package supervisor

import (
	"context"
	"sync"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
)

// replacedTimeout is how long a poll waits for a replaced process. It is well below the
// three seconds after which the status page reports an outage.
const replacedTimeout = time.Second

// pollEach is askEach for periodic calls. A process that does not answer in time is skipped until it
// has answered, so it delays only one poll and calls do not pile up in its socket.
func pollEach[A any](processes []*process, current *process, method link.Method[link.None, A]) []A {
	answers := make([]A, len(processes))
	var asking sync.WaitGroup
	for i, p := range processes {
		timeout := replacedTimeout
		if p == current {
			timeout = callTimeout
		}
		if p.overdue.Load() == 0 {
			asking.Go(func() { answers[i] = poll(p, method, timeout) })
		}
	}
	asking.Wait()
	return answers
}

func poll[A any](p *process, method link.Method[link.None, A], timeout time.Duration) (answer A) {
	answered := make(chan A, 1)
	go func() {
		late, _ := method.Call(context.Background(), p.link, link.None{}) // It returns at the latest when the process ends.
		answered <- late
	}()
	select {
	case answer = <-answered:
	case <-time.After(timeout):
		p.overdue.Add(1)
		go func() {
			<-answered
			p.overdue.Add(-1)
		}()
	}
	return answer
}

// hasEnded reports whether p's link has closed. That happens shortly before the supervisor removes p
// from its list.
func (p *process) hasEnded() bool {
	select {
	case <-p.link.Closed():
		return true
	default:
		return false
	}
}
