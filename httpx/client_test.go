package httpx_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// client is one connection, on which a test chooses every byte.
type client struct {
	t      *testing.T
	stream net.Conn     // It carries HTTP, and may be a TLS session.
	tcp    *net.TCPConn // It is the socket beneath stream.
	in     *bufio.Reader
	sent   string // The latest request, for messages.

	behindNetHTTP bool
	http2         *http2Conn // Over HTTP/2 it is stream, and otherwise nil.
}

// connect is the only way to the server, and any goroutine may call it. The fixed
// receive buffer keeps the kernel from buffering all of a download that a test means to stall.
func (f *fixture) connect(receiveBuffer int) (*client, error) {
	dialer := net.Dialer{Timeout: waitTimeout, Control: func(_, _ string, raw syscall.RawConn) error {
		var err error
		return errors.Join(raw.Control(func(fd uintptr) {
			err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, receiveBuffer)
		}), err)
	}}
	stream, err := dialer.Dial("tcp", f.address)
	if err != nil {
		return nil, err
	}
	c := &client{t: f.t, stream: stream, tcp: stream.(*net.TCPConn), behindNetHTTP: f.transport == behindNetHTTP}
	if f.cert != nil {
		c.stream = newBackgroundTLS(stream, f.cert.Client)
	}
	if f.isHTTP2() {
		c.http2 = newHTTP2Conn(c.stream, receiveBuffer)
		c.stream = c.http2
	}
	c.in = bufio.NewReader(timeoutReader{c.stream})
	return c, nil
}

const usualBuffer = 128 << 10

func (f *fixture) dial() *client {
	f.t.Helper()
	return f.dialWith(usualBuffer)
}

func (f *fixture) dialWith(receiveBuffer int) *client {
	f.t.Helper()
	c, err := f.connect(receiveBuffer)
	f.must(err)
	f.t.Cleanup(c.close)
	return c
}

// timeoutReader bounds each read, and not a whole download.
type timeoutReader struct{ stream net.Conn }

func (r timeoutReader) Read(p []byte) (int, error) {
	_ = r.stream.SetReadDeadline(time.Now().Add(waitTimeout))
	return r.stream.Read(p)
}

// head is an HTTP/1.1 request without a body.
func head(method, target string, fields ...string) string {
	lines := append([]string{method + " " + target + " HTTP/1.1", "Host: test"}, fields...)
	return strings.Join(lines, "\r\n") + "\r\n\r\n"
}

// ask sends one request on a connection of its own.
func (f *fixture) ask(method, target string, fields ...string) *response {
	f.t.Helper()
	c := f.dial()
	defer c.close()
	return c.ask(method, target, fields...)
}

func (f *fixture) get(target string, fields ...string) *response {
	f.t.Helper()
	return f.ask("GET", target, fields...)
}

// stall starts a download, and reads no further than its head.
func (f *fixture) stall(target string, fields ...string) (*client, *response) {
	f.t.Helper()
	c := f.dial()
	c.send(head("GET", target, fields...))
	return c, c.readHead("GET")
}

func (c *client) ask(method, target string, fields ...string) *response {
	c.t.Helper()
	return c.exchange(head(method, target, fields...))
}

func (c *client) exchange(request string) *response {
	c.t.Helper()
	c.send(request)
	method, _, _ := strings.Cut(request, " ")
	return c.read(method)
}

func (c *client) write(text string) error {
	_ = c.stream.SetWriteDeadline(time.Now().Add(waitTimeout))
	_, err := io.WriteString(c.stream, text)
	return err
}

func (c *client) send(text string) {
	c.t.Helper()
	c.sent = text
	if err := c.write(text); err != nil {
		c.t.Fatalf("sending %.150q: %v", text, err)
	}
}

// sendInBackground sends text that the server may not read until the test reads.
func (c *client) sendInBackground(text string) <-chan error {
	c.sent = text
	result := make(chan error, 1)
	go func() { result <- c.write(text) }()
	return result
}

func (c *client) read(method string) *response {
	c.t.Helper()
	return c.readHead(method).finish()
}

// readHead also checks what holds for every response.
func (c *client) readHead(method string) *response {
	c.t.Helper()
	parsed, err := http.ReadResponse(c.in, &http.Request{Method: method})
	if err != nil {
		c.t.Fatalf("%.150q: reading the response: %v", c.sent, err)
	}
	r := &response{Response: parsed, t: c.t, request: c.sent}
	refusedByNetHTTP := c.behindNetHTTP && r.StatusCode == http.StatusBadRequest
	refusedByReset := c.http2 != nil && r.Header.Get(streamErrorField) != ""
	if dates := r.Header["Date"]; r.StatusCode >= 200 && !refusedByNetHTTP && !refusedByReset {
		if _, err := time.Parse(http.TimeFormat, strings.Join(dates, ",")); err != nil {
			r.errorf("Date is %q", dates)
		}
	}
	return r
}

// expectEnd requires an orderly close, with nothing more before it.
func (c *client) expectEnd() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.in); len(rest) > 0 || err != nil {
		c.t.Errorf("%.150q: want the connection closed, got %.150q, error %v", c.sent, rest, err)
	}
	c.close()
}

// expectUsable also shows that the previous response had no stray bytes after it.
func (c *client) expectUsable() {
	c.t.Helper()
	previous := c.sent
	c.send(head("GET", "/ten"))
	c.sent = "after " + previous
	c.read("GET").is(200, ten)
}

func (c *client) expectSilence() {
	c.t.Helper()
	_ = c.stream.SetReadDeadline(time.Now().Add(brief))
	if n, err := c.stream.Read(make([]byte, 1)); c.in.Buffered() > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("%.150q: want no answer yet, got %d bytes, error %v", c.sent, n+c.in.Buffered(), err)
	}
}

func (c *client) close() { c.stream.Close() }

func (c *client) closeWrite() {
	_ = c.stream.(interface{ CloseWrite() error }).CloseWrite()
}

func (c *client) reset() {
	_ = c.tcp.SetLinger(0)
	c.tcp.Close()
}

// response has checks that chain, and that name the request when they fail.
type response struct {
	*http.Response
	t       *testing.T
	request string
	body    string // Set by finish.
}

func (r *response) errorf(format string, args ...any) {
	r.t.Helper()
	r.t.Errorf("%.150q: %s", r.request, fmt.Sprintf(format, args...))
}

func (r *response) finish() *response {
	r.t.Helper()
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), 16<<20)))
	if n, err := io.Copy(&body, r.Body); err != nil {
		r.t.Fatalf("%.150q: after %d bytes of the body: %v", r.request, n, err)
	}
	r.body = body.String()
	return r
}

// expectCut requires that the server ends the body early, and returns what came.
func (r *response) expectCut() string {
	r.t.Helper()
	body, err := io.ReadAll(r.Body)
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		r.errorf("want the body cut short, got %d bytes, error %v", len(body), err)
	}
	return string(body)
}

func (r *response) status(anyOf ...int) *response {
	r.t.Helper()
	if !slices.Contains(anyOf, r.StatusCode) {
		r.errorf("status %d, want %v", r.StatusCode, anyOf)
	}
	return r
}

func (r *response) is(status int, body string) *response {
	r.t.Helper()
	r.status(status)
	if r.StatusCode == status && r.body != body {
		at := 0
		for at < min(len(body), len(r.body)) && body[at] == r.body[at] {
			at++
		}
		r.errorf("body of %d bytes, want %d; from byte %d it is %.40q, want %.40q", len(r.body), len(body), at, r.body[at:], body[at:])
	}
	return r
}

// has checks a field; "" means that it is absent.
func (r *response) has(name, value string) *response {
	r.t.Helper()
	if got := strings.Join(r.Header.Values(name), ", "); got != value {
		r.errorf("%s is %q, want %q", name, got, value)
	}
	return r
}

func (r *response) mentions(name, part string) *response {
	r.t.Helper()
	if got := strings.Join(r.Header.Values(name), ", "); !strings.Contains(got, part) {
		r.errorf("%s is %q, want %q in it", name, got, part)
	}
	return r
}

func (r *response) closes() *response {
	r.t.Helper()
	if !r.Close {
		r.errorf("the response lacks Connection: close")
	}
	return r
}

// backgroundTLS does its handshake in the background, and queues writes until then. So,
// as without TLS, a client can send its request to a server that is not yet accepting.
type backgroundTLS struct {
	*tls.Conn
	mu            sync.Mutex
	early         []byte
	readBy        time.Time
	handshakeDone chan struct{}
}

func newBackgroundTLS(stream net.Conn, config *tls.Config) *backgroundTLS {
	c := &backgroundTLS{Conn: tls.Client(stream, config), handshakeDone: make(chan struct{})}
	go func() {
		_ = c.Handshake() // The next read or write has the error too.
		c.mu.Lock()
		defer c.mu.Unlock()
		_, _ = c.Conn.Write(c.early)
		close(c.handshakeDone)
	}()
	return c
}

func (c *backgroundTLS) Write(p []byte) (int, error) {
	select {
	case <-c.handshakeDone:
	case <-time.After(brief):
		c.mu.Lock()
		defer c.mu.Unlock()
		select {
		case <-c.handshakeDone:
		default:
			c.early = append(c.early, p...)
			return len(p), nil
		}
	}
	return c.Conn.Write(p)
}

func (c *backgroundTLS) Read(p []byte) (int, error) {
	select {
	case <-c.handshakeDone:
		return c.Conn.Read(p)
	case <-time.After(time.Until(c.readBy)):
		return 0, os.ErrDeadlineExceeded
	}
}

// SetReadDeadline does not apply to the handshake, which could not continue after a timeout.
func (c *backgroundTLS) SetReadDeadline(at time.Time) error {
	c.readBy = at
	select {
	case <-c.handshakeDone:
		return c.Conn.SetReadDeadline(at)
	case <-time.After(time.Until(at)):
		return nil
	}
}

func (c *backgroundTLS) CloseWrite() error {
	<-c.handshakeDone
	return errors.Join(c.Conn.CloseWrite(), c.NetConn().(*net.TCPConn).CloseWrite())
}
