package httpx_test

import (
	"crypto/rand"
	"net"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

// On a Unix socket, what the peer has not read counts as the sender's unsent output.
func TestASmallMaxHeadDoesNotLowerTheDefaultMaxInput(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		path := "@ringserve-test-" + rand.Text()
		listener, err := conn.Listen("unix:" + path)
		f.must(err)
		cfg := route("/h", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		cfg.MaxHead = 1 << 10
		f.start(cfg, listener)

		stream, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
		f.must(err)
		defer stream.Close()
		socket, err := stream.File()
		f.must(err)
		defer socket.Close()
		send := func(text string) {
			_, err := stream.Write([]byte(text))
			f.must(err)
			testenv.Eventually(t, "the server reads it", func() bool {
				unread, err := unix.IoctlGetInt(int(socket.Fd()), unix.SIOCOUTQ)
				f.must(err)
				return unread == 0
			})
		}
		send(head("GET", "/h"))
		for range 15 { // Nothing is consumed while the handler runs.
			send(strings.Repeat("\r\n", 2<<10))
		}
	})
}
