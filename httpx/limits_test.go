package httpx_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

// occupy opens n connections that each hold a slot.
func (f *fixture) occupy(n int) []*client {
	f.t.Helper()
	clients := make([]*client, n)
	for i := range clients {
		clients[i] = f.dial()
		clients[i].expectUsable()
	}
	return clients
}

func TestFullServerServesTheNextClientFromAnyLoop(t *testing.T) {
	const slots = 5 // The loops cannot share them evenly.
	serve(t, httpx.Config{Conn: conn.Config{Loops: 3, MaxConns: slots}}, func(t *testing.T, f *fixture) {
		holders := f.occupy(slots)
		var waiting []*client
		for range slots {
			c := f.dial()
			c.send(head("GET", "/ten"))
			waiting = append(waiting, c)
		}
		waiting[0].expectSilence()
		for i, holder := range holders {
			holder.close()
			waiting[i].read("GET").is(200, ten)
			if n := f.Stats().Conns; n > slots {
				t.Errorf("%d connections in %d slots", n, slots)
			}
		}
	})
}

func TestFullServerCanReject(t *testing.T) {
	serve(t, httpx.Config{Conn: conn.Config{MaxConns: 4, RejectWhenFull: true}}, func(t *testing.T, f *fixture) {
		holders := f.occupy(4)
		for range 20 {
			c := f.dial()
			r := c.ask("GET", "/ten").status(503).closes()
			if _, err := strconv.Atoi(r.Header.Get("Retry-After")); err != nil {
				r.errorf("Retry-After: %v", err)
			}
			c.expectEnd()
		}
		for _, holder := range holders {
			holder.expectUsable()
			holder.close()
			f.awaitConns(3)
			f.occupy(1)
		}
	})
}

func TestBacklogIsSomaxconn(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		want, err := os.ReadFile("/proc/sys/net/core/somaxconn")
		if err != nil {
			testenv.Missing(t, "needs /proc: %v", err)
		}
		// A listener's TCP_INFO has the backlog in this field.
		info, err := unix.GetsockoptTCPInfo(f.listenerDescriptor(), unix.IPPROTO_TCP, unix.TCP_INFO)
		f.must(err)
		if fmt.Sprint(info.Sacked) != strings.TrimSpace(string(want)) {
			t.Errorf("the backlog is %d, want %s", info.Sacked, want)
		}
	})
}

func (f *fixture) listenerDescriptor() int {
	for _, fd := range descriptors(f.t) {
		name, _ := unix.Getsockname(fd)
		listening, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
		if inet, ok := name.(*unix.SockaddrInet4); ok && listening == 1 && strings.HasSuffix(f.address, fmt.Sprint(":", inet.Port)) {
			return fd
		}
	}
	f.t.Fatal("found no listener")
	return -1
}

func TestShutdownFinishesWhatIsUnderWay(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		idle, silent, half := f.occupy(1)[0], f.dial(), f.dial()
		// Both go in one packet, so the answer to the first shows that the rest has arrived.
		half.exchange(head("GET", "/ten")+"GET /ten HTTP/1.1\r\nHo").is(200, ten)
		downloading, download := f.stall("/big")
		f.awaitConns(4)

		result := f.shutdown(waitTimeout)
		idle.expectEnd()
		silent.expectEnd()
		testenv.Eventually(t, "the address is free", func() bool {
			listener, err := conn.Listen(f.address)
			return err == nil && listener.Close() == nil
		})
		if !f.isHTTP2() { // http2Conn sends only whole heads, so this connection is idle too.
			half.exchange("st: test\r\n\r\n").is(200, ten).closes()
		}
		half.expectEnd()
		if len(result) > 0 {
			t.Error("Shutdown returned during a download")
		}
		download.finish().is(200, noise())
		downloading.expectEnd()
		f.must(await(t, "Shutdown returns", result))
	})
}

func TestShutdownCutsWhatOutlastsIt(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		_, download := f.stall("/big")
		if err := await(t, "Shutdown returns", f.shutdown(brief)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Shutdown returned %v", err)
		}
		download.expectCut()
	})
}
