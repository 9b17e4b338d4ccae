package conn_test

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/relay"
)

// eachTLSRelay gives body both ends of a relayed TLS connection, with and without kernel TLS.
func eachTLSRelay(t *testing.T, body func(t *testing.T, near *secureClient, far client)) {
	run := func(t *testing.T, k *kernelFixture) {
		target, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer target.Close()
		listener, err := conn.ListenTLS("127.0.0.1:0", k.Server)
		must(t, err)
		k.listeners, k.config.Dials = append(k.listeners, listener), 1
		k.start(func() conn.Handler { return &relay.Handler{To: target.Addr(), Log: slog.Default()} })
		near := k.connect()
		far, err := target.Accept()
		must(t, err)
		defer far.Close()
		body(t, near, client{far, t})
	}
	t.Run("kernel", func(t *testing.T) { eachKernelServer(t, run) })
	t.Run("user space", func(t *testing.T) { eachSecureServer(t, false, run) })
}

func TestRelayEndsCleanlyOnlyAfterCloseNotify(t *testing.T) {
	t.Run("whole", func(t *testing.T) {
		eachTLSRelay(t, func(t *testing.T, near *secureClient, far client) {
			near.send("question")
			must(t, near.Conn.(*tls.Conn).CloseWrite())
			near.raw.closeWrite()
			far.expect("question").expectEnd()
			far.send("answer").Close()
			near.expect("answer").expectEnd()
		})
	})
	t.Run("cut", func(t *testing.T) {
		eachTLSRelay(t, func(t *testing.T, near *secureClient, far client) {
			near.send("quest")
			far.expect("quest")
			near.raw.closeWrite()
			far.expectReset()
		})
	})
}

func TestRelayTakesAKeyUpdateAfterItsHalfClose(t *testing.T) {
	t.Parallel()
	const handshake, data = 22, 23
	eachTLSRelay(t, func(t *testing.T, near *secureClient, far client) {
		far.closeWrite()
		near.expectEnd()
		near.raw.expectEnd()
		near.sendRecord(handshake, "\x18\x00\x00\x01\x01")
		near.nextKey()
		for _, text := range []string{"one", "two"} {
			near.sendRecord(data, text)
			far.expect(text)
		}
		near.raw.send("\x17\x03\x03\x00\x20" + strings.Repeat("x", 32))
		far.expectReset()
	})
}

func (c client) expectReset() {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(waitTimeout)))
	if _, err := io.ReadAll(c); !errors.Is(err, syscall.ECONNRESET) {
		c.t.Errorf("the stream ended with %v, want a reset", err)
	}
}
