package suite

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/engines"
)

// A loop that is full or draining submits no Accept. Its clients must stay in the backlog, where
// another loop or the next process finds them.
func TestAListenerWithoutAnAcceptTakesNoClient(t *testing.T) {
	for name, request := range map[string]engines.Request{
		"epoll":           {Name: engines.Epoll},
		"uring":           {Name: engines.Uring},
		"uring-multishot": {Name: engines.Uring, RingFeatures: "+multishot-accept"},
	} {
		t.Run(name, func(t *testing.T) {
			realHarness(t, config, request).run(func(h *harness) {
				h.connect(0)
				h.turn(0)
				h.dial()
				h.turn(0)
				h.until("the client is found in the backlog", func() bool {
					fd, _, err := unix.Accept4(int(h.listener.FD), unix.SOCK_CLOEXEC)
					return err == nil && unix.Close(fd) == nil
				})
				h.connect(1)
			})
		})
	}
}
