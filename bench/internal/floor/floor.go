// Package floor is a server that does no work: it answers every request with one fixed reply, or
// echoes. Nearly all of its cost is the kernel's, so it shows how much faster a real server could be.
// It works only with the lab's own clients.
package floor

import (
	"bytes"
	"fmt"
	"net/netip"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	bufferSize = 2 << 10
	// maxReplies is more than the requests that one buffer can hold.
	maxReplies = bufferSize / len("GET / HTTP/1.1\r\n\r\n")
)

// Options say what the floor answers.
type Options struct {
	Body  []byte
	Echo  bool // Return what arrives, without HTTP.
	Close bool // Close after one reply.
	Epoll bool
}

// Serve runs a loop on each usable CPU, until one fails.
func Serve(addr netip.AddrPort, o Options) error {
	failed := make(chan error)
	loops := runtime.NumCPU()
	runtime.GOMAXPROCS(loops + 1) // With a spare P, the runtime does not take one from a waiting loop.
	for range loops {
		go func() {
			runtime.LockOSThread()
			listener, err := listen(addr)
			switch {
			case err != nil:
				failed <- err
			case o.Epoll:
				failed <- serveEpoll(listener, newReplier(o))
			default:
				failed <- serveRing(listener, newReplier(o))
			}
		}()
	}
	return <-failed
}

func listen(addr netip.AddrPort) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err == nil {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // The lab holds the port.
	}
	if err == nil {
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
	}
	if err == nil {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // Accepted sockets inherit it.
	}
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrInet4{Addr: addr.Addr().As4(), Port: int(addr.Port())})
	}
	if err == nil {
		err = unix.Listen(fd, 1<<16)
	}
	if err != nil {
		return -1, fmt.Errorf("listen on %s: %w", addr, err)
	}
	return fd, nil
}

// A replier finds where requests end, and nothing else about them.
type replier struct {
	Options
	replies []byte
	size    int
	column  []int // The length of each descriptor's current line so far.
}

func newReplier(o Options) *replier {
	reply := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(o.Body), o.Body)
	return &replier{Options: o, replies: bytes.Repeat(reply, maxReplies), size: len(reply)}
}

func (r *replier) accepted(fd int) {
	for len(r.column) <= fd {
		r.column = append(r.column, 0)
	}
	r.column[fd] = 0
}

// answer returns what to send for data, which may be nothing yet.
func (r *replier) answer(fd int, data []byte) []byte {
	if r.Echo {
		return data
	}
	requests := 0
	for {
		i := bytes.IndexByte(data, '\n')
		if i < 0 {
			r.column[fd] += len(data)
			return r.replies[:min(requests, maxReplies)*r.size]
		}
		if r.column[fd]+i <= len("\r") {
			requests++
		}
		r.column[fd], data = 0, data[i+1:]
	}
}

// sendFlags adds MSG_MORE to a last reply, so that it shares a packet with the FIN.
func (r *replier) sendFlags() int {
	if r.Close {
		return unix.MSG_NOSIGNAL | unix.MSG_MORE
	}
	return unix.MSG_NOSIGNAL
}
