package conn_test

import (
	"errors"
	"io"
	"math"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

// asker dials for each client, sends a question, and gives the client the answer or the error.
type asker struct{ to net.Addr }

func (a asker) Serve(c *conn.Conn) {
	switch client := c.State.(type) {
	case nil:
		c.State = true
		dialed, err := c.Dial(a.to)
		if err != nil {
			tell(c, err.Error())
			return
		}
		if _, err := c.Dial(a.to); err == nil {
			tell(c, "a second dial was allowed")
		}
		dialed.State = c
		_, _ = io.WriteString(dialed, "question")
		dialed.CloseWrite()
		_, _ = io.WriteString(dialed, "dropped")
	case *conn.Conn:
		if c.InputEnded() {
			tell(client, string(c.Input()))
			c.Close()
		}
	}
}

func (asker) Closed(c *conn.Conn) {
	if c.DialError != nil {
		tell(c.State.(*conn.Conn), c.DialError.Error())
	}
}

func tell(client *conn.Conn, text string) {
	_, _ = io.WriteString(client, text)
	client.Close()
	client.Waker().Wake()
}

func (f *fixture) serveAsker(to net.Addr) {
	f.config.Dials = 1
	f.start(func() conn.Handler { return asker{to} })
}

func TestADialedConnectionWritesHalfClosesAndReads(t *testing.T) {
	eachServer(t, func(t *testing.T, f *fixture) {
		address := map[string]string{"tcp": "127.0.0.1:0", "unix": t.TempDir() + "/target"}[f.network]
		target, err := net.Listen(f.network, address)
		must(t, err)
		defer target.Close()
		f.config.Loops, f.config.MaxConns = 1, 1
		f.config.HandshakeTimeout = math.MaxInt64 // The dial's deadline must not overflow.
		f.serveAsker(target.Addr())
		for range 3 { // Each client reuses the slots of the last.
			c := f.dial()
			answerOnce(t, target)
			c.expect("answer").expectEnd()
			c.Close()
		}
	})
}

// unansweredAddress returns a TCP address of this process. With no listening, it refuses. Otherwise
// its queue of clients is full, so that it never answers.
func unansweredAddress(t *testing.T, listen bool) net.Addr {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { syscall.Close(fd) })
	must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	must(t, err)
	address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: bound.(*syscall.SockaddrInet4).Port}
	if listen {
		must(t, syscall.Listen(fd, 0))
		first, err := net.Dial("tcp", address.String())
		must(t, err)
		t.Cleanup(func() { first.Close() })
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(waitTimeout.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			must(t, err)
		}
	}
	return address
}

func TestADialThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	for want, target := range map[string]func(*testing.T) net.Addr{
		"refused":      func(t *testing.T) net.Addr { return unansweredAddress(t, false) },
		"timed out":    func(t *testing.T) net.Addr { return unansweredAddress(t, true) },
		"no such file": func(t *testing.T) net.Addr { return &net.UnixAddr{Name: t.TempDir() + "/none"} },
		"IP address":   func(*testing.T) net.Addr { return &net.TCPAddr{Port: 1} },
		"neither":      func(*testing.T) net.Addr { return &net.UDPAddr{} },
	} {
		eachServer(t, func(t *testing.T, f *fixture) {
			if want == "timed out" {
				f.config.HandshakeTimeout = 50 * time.Millisecond
			}
			f.serveAsker(target(t))
			c := f.dial()
			must(t, c.SetReadDeadline(time.Now().Add(waitTimeout)))
			if got, err := io.ReadAll(c); !strings.Contains(string(got), want) {
				t.Errorf("got %q and error %v, want %q", got, err, want)
			}
		})
	}
}

func TestADialedConnectionExpectsNoProxyHeader(t *testing.T) {
	eachServer(t, func(t *testing.T, f *fixture) {
		target, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer target.Close()
		f.config.Loops = 1
		f.config.Proxies = conn.Proxies{Trusted: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Unix: true, Protocol: true}
		f.serveAsker(target.Addr())

		// The dial gets the slot of a connection that ended before its header.
		c, healthCheck := f.dial(), f.dial()
		testenv.Eventually(t, "both are accepted", func() bool { return f.server.Stats().Conns == 2 })
		healthCheck.Close()
		testenv.Eventually(t, "one has closed", func() bool { return f.server.Stats().Conns == 1 })

		c.send("PROXY UNKNOWN\r\n")
		answerOnce(t, target)
		c.expect("answer").expectEnd()
	})
}

// answerOnce is the far end of one of asker's dials.
func answerOnce(t *testing.T, target net.Listener) {
	t.Helper()
	stream, err := target.Accept()
	must(t, err)
	far := client{stream, t}
	far.expect("question").expectEnd()
	far.send("answer").Close()
}
