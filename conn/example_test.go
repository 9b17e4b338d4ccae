package conn_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"

	"github.com/ringserve/ringserve/conn"
)

// upperCaser answers each line with the same in capitals.
type upperCaser struct{}

const maxLine = 1024

func (upperCaser) Serve(c *conn.Conn) {
	for !c.Full() { // Once the output has gone, Serve is called again.
		line, _, whole := bytes.Cut(c.Input(), []byte("\n"))
		if !whole {
			if c.InputEnded() || c.Draining() || len(line) > maxLine {
				c.Close()
			}
			return
		}
		fmt.Fprintf(c, "%s\n", bytes.ToUpper(line))
		c.Consume(len(line) + 1)
	}
}

func (upperCaser) Closed(*conn.Conn) {}

// A line protocol.
func Example() {
	listener, err := conn.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server, err := conn.Start(conn.Config{Loops: 2}, func() conn.Handler { return upperCaser{} }, listener)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Shutdown(context.Background()) //nolint:errcheck // Only the context can fail it.

	converse(listener.Addr(), "one\ntwo\n")
	// Output:
	// ONE
	// TWO
}

// tail sends each client the end of a file.
type tail struct {
	root   *conn.Root
	name   []byte
	length int64
}

func (t tail) Serve(c *conn.Conn) {
	file, err := c.Open(t.root, t.name)
	switch {
	case errors.Is(err, conn.ErrPending):
		return // Serve is called again when the answer is known.
	case err != nil:
		fmt.Fprintln(c, err)
	default:
		length := min(t.length, file.Size())
		c.SendFile(file, file.Size()-length, length)
		file.Close()
	}
	c.Close()
}

func (tail) Closed(*conn.Conn) {}

// Sending a span of a file.
func ExampleConn_SendFile() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "story"), append(make([]byte, 1<<20), "The end."...), 0o644); err != nil {
		log.Fatal(err)
	}

	root, err := conn.OpenRoot(dir, conn.SymlinksBeneath)
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	listener, err := conn.Listen("unix:" + filepath.Join(dir, "socket"))
	if err != nil {
		log.Fatal(err)
	}
	server, err := conn.Start(conn.Config{Loops: 2}, func() conn.Handler { return tail{root, []byte("story"), 8} }, listener)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Shutdown(context.Background()) //nolint:errcheck // Only the context can fail it.

	converse(listener.Addr(), "")
	// Output: The end.
}

// converse sends text, closes its sending side, and prints the answer.
func converse(server net.Addr, text string) {
	client, err := net.Dial(server.Network(), server.String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Fprint(client, text)
	_ = client.(interface{ CloseWrite() error }).CloseWrite()
	_, _ = io.Copy(os.Stdout, client)
}
