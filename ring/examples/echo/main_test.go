package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// The server never returns, so it runs in a second copy of the test's program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_ECHO") != "" {
		main()
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEcho(t *testing.T) {
	testenv.Ring(t)
	server := exec.CommandContext(t.Context(), os.Args[0], "127.0.0.1:0")
	server.Env, server.Stderr = append(os.Environ(), "RUN_ECHO=1"), os.Stderr
	out, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // It ends by being killed.
	var address string
	_, err = fmt.Fscanf(out, "listening on %s", &address)
	must(t, err)

	// The second client is served while the first, which comes last, is idle.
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
