package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func eachSocket(t *testing.T, protocol string, body func(*testing.T, *process)) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, address := range []string{"127.0.0.1:0", "unix:" + f.path("socket")} {
			p := f.ringserve("socket", protocol, "--loops=2", "--listen="+address).serve()
			body(t, p)
			p.stop()
		}
	})
}

// sendAndCloseWrite sends text and then closes the sending side, while the test goes on.
func (c *client) sendAndCloseWrite(text string) {
	done := make(chan struct{})
	c.t.Cleanup(func() {
		c.stream.Close()
		<-done
	})
	go func() {
		defer close(done)
		_, _ = io.WriteString(c.stream, text) // The reader notices a failure.
		_ = c.stream.(interface{ CloseWrite() error }).CloseWrite()
	}()
}

func (c *client) expectBytes(want string) {
	c.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(c.in, got); err != nil || string(got) != want {
		c.t.Fatalf("got %d bytes, %.40q, error %v; want %d, %.40q", n, got, err, len(want), want)
	}
}

func TestEchoAnswersUntilTheHalfClose(t *testing.T) { eachSocket(t, "echo", expectEchoUntilHalfClose) }

func expectEchoUntilHalfClose(_ *testing.T, p *process) {
	c := p.dial()
	c.send("\x00").expectBytes("\x00")
	c.sendAndCloseWrite(noise())
	c.expectBytes(noise())
	c.expectEnd()
}

func TestEchoStopsReadingFromWhoDoesNotRead(t *testing.T) { eachSocket(t, "echo", expectBackPressure) }

func expectBackPressure(t *testing.T, p *process) {
	c, sent := p.dial(), 0
	for {
		if sent > 256<<20 {
			t.Fatal("the server reads without bound")
		}
		p.must(c.stream.SetWriteDeadline(time.Now().Add(200 * time.Millisecond)))
		n, err := io.WriteString(c.stream, noise()[sent%len(noise()):])
		sent += n
		if n == 0 && os.IsTimeout(err) {
			break
		} else if !os.IsTimeout(err) {
			p.must(err)
		}
	}
	p.expectSmallPeak()
	other := p.dial()
	other.send("other").expectBytes("other")
	other.stream.Close()
	for ; sent > 0; sent -= len(noise()) {
		c.expectBytes(noise()[:min(sent, len(noise()))])
	}
	c.sendAndCloseWrite("")
	c.expectEnd()
}

func TestDiscardTakesAllAndSaysNothing(t *testing.T) {
	eachSocket(t, "discard", func(_ *testing.T, p *process) {
		c := p.dial()
		p.must(c.stream.SetWriteDeadline(time.Now().Add(waitTimeout)))
		for range 8 {
			c.send(noise())
		}
		c.expectSilence()
		p.expectSmallPeak()
		c.sendAndCloseWrite("")
		c.expectEnd()
	})
}

// eachRelay runs body on a relay to an echo server.
func eachRelay(t *testing.T, body func(*testing.T, *process)) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, address := range []string{"127.0.0.1:0", "unix:" + f.path("target")} {
			target := f.ringserve("socket", "echo", "--loops=1", "--listen="+address).serve()
			if address[0] == '1' {
				address = target.dial().stream.RemoteAddr().String()
			}
			p := f.ringserve("socket", "relay", address, "--loops=2", "--listen=127.0.0.1:0").serve()
			body(t, p)
			p.stop()
			target.stop()
		}
	})
}

func TestRelayPassesBothDirectionsAndTheHalfClose(t *testing.T) {
	eachRelay(t, expectEchoUntilHalfClose)
}

func TestRelayStopsReadingFromWhoDoesNotRead(t *testing.T) { eachRelay(t, expectBackPressure) }

func TestRelayResetsItsClientWhenTheTargetRefuses(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		// A socket that is bound and does not listen refuses, and keeps others from taking its port.
		fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		f.must(err)
		defer syscall.Close(fd)
		f.must(syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
		bound, err := syscall.Getsockname(fd)
		f.must(err)
		p := f.ringserve("socket", "relay", fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port), "--listen=127.0.0.1:0").serve()
		stream, err := net.Dial("tcp", p.address)
		if err == nil {
			defer stream.Close()
			f.must(stream.SetDeadline(time.Now().Add(waitTimeout)))
			_, err = stream.Read(make([]byte, 1))
		}
		if !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("the client got %v, want a reset", err)
		}
		p.stderr.await(t, "connection refused")
	})
}
