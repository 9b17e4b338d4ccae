package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEcho(t *testing.T) {
	testenv.Ring(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	address := listener.Addr().String()
	// The server has no way to stop, so it lasts until the test's program exits.
	must(t, testenv.WithLockedMemory(t, func() error {
		started := make(chan error, 2)
		go func() { started <- serve(listener.(*net.TCPListener), func() { started <- nil }) }()
		return <-started
	}))

	// The client that connects second is served first, while the other is idle.
	var clients [2]*net.TCPConn
	for i := range clients {
		c, err := net.Dial("tcp", address)
		must(t, err)
		defer c.Close()
		must(t, c.SetDeadline(time.Now().Add(time.Minute)))
		clients[1-i] = c.(*net.TCPConn)
	}
	for _, c := range clients {
		want := make([]byte, 4<<20)
		rand.Read(want)
		sent := make(chan error, 1)
		go func() {
			_, err := c.Write(want)
			sent <- errors.Join(err, c.CloseWrite())
		}()
		got, err := io.ReadAll(c)
		must(t, errors.Join(err, <-sent))
		if !bytes.Equal(got, want) {
			t.Errorf("the %d bytes that came back differ from the %d sent", len(got), len(want))
		}
	}
}
