package conn_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/ringserve/ringserve/conn"
)

// interleaver reads names, one on each line, and sends all those files at once. Each
// piece follows a line with its name and length.
type interleaver struct{ root *conn.Root }

type download struct {
	*conn.Transfer
	name    string
	started bool
}

const maxDownloads = 100

func (h interleaver) Serve(c *conn.Conn) {
	c.SetDuplex() // New names are read while earlier files are being sent.
	downloads, _ := c.State.([]*download)
	for len(downloads) < maxDownloads {
		name, _, whole := bytes.Cut(c.Input(), []byte("\n"))
		if !whole {
			break
		}
		downloads = append(downloads, &download{Transfer: c.OpenTransfer(h.root, name), name: string(name)})
		c.Consume(len(name) + 1)
	}
	downloads = slices.DeleteFunc(downloads, func(d *download) bool {
		err := d.send(c)
		if errors.Is(err, conn.ErrPending) {
			return false // Serve is called again when there is more, or the output has gone.
		}
		if !errors.Is(err, io.EOF) {
			c.Abort()
		}
		d.Close()
		return true
	})
	c.State = downloads
	if len(downloads) == 0 && len(c.Input()) == 0 && c.InputEnded() {
		c.Close()
	}
}

func (d *download) send(c *conn.Conn) error {
	if !d.started {
		file, err := d.File()
		if err != nil {
			return err
		}
		if err := d.Start(0, file.Size()); err != nil {
			return err
		}
		d.started = true
	}
	for !c.Full() {
		piece, err := d.Next(16 << 10)
		if err != nil {
			return err
		}
		fmt.Fprintf(c, "%s %d\n%s", d.name, len(piece), piece)
		d.Advance(len(piece))
	}
	return conn.ErrPending
}

func (interleaver) Closed(*conn.Conn) {}

// Sending several files at once on one connection.
func ExampleConn_OpenTransfer() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for name, size := range map[string]int{"film": 1_000_000, "song": 50_000} {
		if err := os.WriteFile(filepath.Join(dir, name), make([]byte, size), 0o644); err != nil {
			log.Fatal(err)
		}
	}

	root, err := conn.OpenRoot(dir, conn.SymlinksBeneath)
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	listener, err := conn.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server, err := conn.Start(conn.Config{Loops: 2}, func() conn.Handler { return interleaver{root} }, listener)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Shutdown(context.Background()) //nolint:errcheck // Only the context can fail it.

	client, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Fprint(client, "film\nsong\n")
	_ = client.CloseWrite()

	received, in := map[string]int{}, bufio.NewReader(client)
	for {
		var name string
		var length int
		if _, err := fmt.Fscanln(in, &name, &length); err != nil {
			break
		}
		n, _ := in.Discard(length)
		received[name] += n
	}
	fmt.Println(received)
	// Output: map[film:1000000 song:50000]
}
