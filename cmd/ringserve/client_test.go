package main

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// client is one connection to a server.
type client struct {
	*fixture
	stream net.Conn
	in     *bufio.Reader
}

// dial connects with a small fixed receive buffer, or the kernel could buffer all of a download that a
// test means to stall.
func (p *process) dial() *client {
	p.t.Helper()
	dialer := net.Dialer{Timeout: waitTimeout}
	dialer.SetMultipathTCP(p.cmd != nil && slices.Contains(p.cmd.Args, "--io-features=+mptcp"))
	stream, err := dialer.Dial(p.network, p.address)
	p.must(err)
	return p.adopt(stream)
}

func (p *process) adopt(stream net.Conn) *client {
	p.t.Helper()
	p.t.Cleanup(func() { stream.Close() })
	p.must(stream.(interface{ SetReadBuffer(int) error }).SetReadBuffer(256 << 10))
	return newClient(p.fixture, stream)
}

func newClient(f *fixture, stream net.Conn) *client {
	c := &client{fixture: f, stream: stream}
	c.in = bufio.NewReaderSize(c, 512)
	return c
}

// Read applies the timeout to each read, and not to a whole download.
func (c *client) Read(p []byte) (int, error) {
	_ = c.stream.SetReadDeadline(time.Now().Add(waitTimeout))
	return c.stream.Read(p)
}

func (c *client) send(text string) *client {
	c.t.Helper()
	_, err := io.WriteString(c.stream, text)
	c.must(err)
	return c
}

func (c *client) request(target string, fields ...string) *client {
	c.t.Helper()
	return c.send(strings.Join(append([]string{"GET " + target + " HTTP/1.1", "Host: test"}, fields...), "\r\n") + "\r\n\r\n")
}

// response reads no further than the head.
func (c *client) response() *http.Response {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, nil)
	c.must(err)
	return response
}

// expect reads a response. It compares the body unless that is "".
func (c *client) expect(status int, body string) http.Header {
	c.t.Helper()
	return c.finish(c.response(), status, body)
}

func (f *fixture) finish(response *http.Response, status int, body string) http.Header {
	f.t.Helper()
	got, err := testenv.Compare(response.Body, body)
	f.must(err)
	if response.StatusCode != status || body != "" && !got.Equal() {
		f.t.Errorf("got %d and %v; want %d", response.StatusCode, got, status)
	}
	return response.Header
}

// get is one exchange on a connection of its own.
func (p *process) get(target string, status int, body string) http.Header {
	p.t.Helper()
	c := p.dial()
	defer c.stream.Close()
	return c.request(target).expect(status, body)
}

// stall starts a download that outlasts any socket buffer.
func (p *process) stall() (*client, *http.Response) {
	p.t.Helper()
	if _, err := os.Stat(p.path("root/big")); err != nil {
		p.write("root/big", noise())
	}
	c := p.dial().request("/big")
	return c, c.response()
}

func (c *client) expectEnd() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.in); len(rest) > 0 || err != nil {
		c.t.Errorf("want the connection closed, got %.80q, error %v", rest, err)
	}
	c.stream.Close()
}

func (c *client) expectSilence() {
	c.t.Helper()
	_ = c.stream.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
	if n, err := c.stream.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("want no answer yet, got %d bytes, error %v", n, err)
	}
}

func (f *fixture) expectCut(response *http.Response) {
	f.t.Helper()
	if n, err := io.Copy(io.Discard, response.Body); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		f.t.Errorf("want the body cut short, got %d bytes, error %v", n, err)
	}
}
