package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	// maxSilence is how long the admin listeners may go without a process that answers.
	maxSilence = 3 * time.Second

	// A client has refusalTimeout to read the 503. Each listener handles maxRefusals clients at once.
	refusalTimeout = time.Second
	maxRefusals    = 64

	refusalBody = "the serving process does not answer\n"
)

// A fallbackAdmin answers 503 on the admin listeners while the serving process is frozen
// or cannot be restarted. The supervisor may be root, so it never looks at what a client sends.
type fallbackAdmin struct {
	mu        sync.Mutex
	fds       []int          // The supervisor's admin listeners, which stay open until the next call of use.
	accepting []net.Listener // Copies of them. It is empty while a serving process answers.
	timer     *time.Timer
}

// use switches to the admin listeners among ls. It must be called before any of the previous listeners
// is closed.
func (f *fallbackAdmin) use(ls listeners) {
	f.mu.Lock()
	f.fds, _ = ls.withRole(wire.Admin).descriptors()
	f.mu.Unlock()
	f.postpone()
}

// postpone leaves the listeners to the serving process for another maxSilence.
func (f *fallbackAdmin) postpone() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, listener := range f.accepting {
		_ = listener.Close()
	}
	if f.timer != nil {
		f.timer.Stop()
	}
	f.accepting, f.timer = nil, nil
	if len(f.fds) == 0 {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(maxSilence, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.timer == timer {
			f.accept()
		}
	})
	f.timer = timer
}

func (f *fallbackAdmin) accept() {
	for _, fd := range f.fds {
		listener, err := netListener(fd)
		if err != nil {
			continue // There is no descriptor to spare, so clients go on waiting.
		}
		f.accepting = append(f.accepting, listener)
		go refuseAll(listener)
	}
}

// netListener returns a copy of a listening socket that the runtime's poller watches.
func netListener(fd int) (net.Listener, error) {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(copied), "listener")
	defer file.Close()
	return net.FileListener(file)
}

func refuseAll(listener net.Listener) {
	slots := make(chan struct{}, maxRefusals)
	for {
		slots <- struct{}{}
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		go func() {
			if err == nil {
				refuse(client)
			} else {
				time.Sleep(refusalTimeout) // There is no descriptor to spare.
			}
			<-slots
		}()
	}
}

// refuse waits for the first byte, because some clients reject a response that comes
// before their request. It discards the rest, because closing with unread input resets the connection.
func refuse(client net.Conn) {
	defer client.Close()
	_ = client.SetDeadline(time.Now().Add(refusalTimeout))
	if _, err := io.CopyN(io.Discard, client, 1); err != nil {
		return
	}
	fmt.Fprintf(client, "HTTP/1.1 503 Service Unavailable\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s", len(refusalBody), refusalBody)
	_, _ = io.CopyN(io.Discard, client, 64<<10)
}

// heartbeat postpones the fallback for as long as p is current and answers. The first release does not
// know Ping, but its error reply also shows that it is alive.
func (s *supervisor) heartbeat(p *process) {
	for {
		_, err := wire.Ping.Call(context.Background(), p.link, link.None{})
		s.mu.Lock()
		current := s.current == p
		s.mu.Unlock()
		if errors.Is(err, link.ErrClosed) || !current {
			return
		}
		s.fallback.postpone()
		time.Sleep(time.Second)
	}
}
