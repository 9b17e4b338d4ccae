package main

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// unreliableActions are those of a client that pipelines, stalls or vanishes.
func (c *soakClient) unreliableActions() []soakAction {
	return []soakAction{
		{"pipelines", 8, c.pipeline},
		{"downloads that pause", 2, c.pauseDownload},
		{"downloads that are cancelled", 8, c.cancelDownload},
		{"connections that are reset", 8, c.resetConnection},
		{"connections that stall for good", 1, c.stallConnection},
	}
}

// onlyTimeout drops an error that says that a response was cut, and keeps one that says that it hung.
func onlyTimeout(err error) error {
	if os.IsTimeout(err) {
		return err
	}
	return nil
}

// connect returns a connection of HTTP/1.1, and the socket beneath it.
func (c *soakClient) connect() (net.Conn, *net.TCPConn, error) {
	socket, err := c.dialer.Dial("tcp", c.address())
	if err != nil {
		return nil, nil, err
	}
	_ = socket.SetDeadline(time.Now().Add(soakTimeout))
	stream := socket
	if c.secure {
		stream = tls.Client(socket, c.soak.certificate.Client)
	}
	return stream, socket.(*net.TCPConn), nil
}

func getHead(file *soakFile) string { return "GET " + file.path + " HTTP/1.1\r\nHost: test\r\n\r\n" }

// pipeline allows the server to end the connection early, as a replaced process does, if it says so.
func (c *soakClient) pipeline() error {
	stream, _, err := c.connect()
	if err != nil {
		return err
	}
	defer stream.Close()
	var heads strings.Builder
	files := make([]*soakFile, 2+rand.N(30))
	for i := range files {
		files[i] = anyOf(c.soak.tree.small)
		heads.WriteString(getHead(files[i]))
	}
	if _, err := io.WriteString(stream, heads.String()); err != nil {
		return err
	}
	in := bufio.NewReader(stream)
	for _, file := range files {
		response, err := http.ReadResponse(in, nil)
		if err != nil {
			return err
		}
		if err := expectBytes(file.path, response.Body, file.content()); err != nil || response.Close {
			return err
		}
	}
	return nil
}

// beginDownload reads a random part of a large file, and returns the content that is still to come.
func (c *soakClient) beginDownload() (body io.ReadCloser, rest string, err error) {
	file := anyOf(c.soak.tree.large)
	response, err := c.do(c.newRequest("GET", file.path, ""), 200)
	if err != nil {
		return nil, "", err
	}
	content := file.content()
	n := rand.N(len(content) >> rand.N(12))
	if err := expectBytes(file.path, io.LimitReader(response.Body, int64(n)), content[:n]); err != nil {
		return nil, "", errors.Join(err, response.Body.Close())
	}
	return response.Body, content[n:], nil
}

func (c *soakClient) pauseDownload() error {
	body, rest, err := c.beginDownload()
	if err != nil {
		return err
	}
	defer body.Close()
	time.Sleep(rand.N(time.Second))
	return expectBytes("the rest", body, rest)
}

func (c *soakClient) cancelDownload() error {
	body, _, err := c.beginDownload()
	if err != nil {
		return err
	}
	return body.Close()
}

// sendSome sends all of a request for a large file, or only its first bytes.
func (c *soakClient) sendSome(stream net.Conn) (*soakFile, error) {
	file := anyOf(c.soak.tree.large)
	head := getHead(file)
	_, err := io.WriteString(stream, head[:min(rand.N(3*len(head)), len(head))])
	return file, err
}

func (c *soakClient) resetConnection() error {
	stream, socket, err := c.connect()
	if err != nil {
		return err
	}
	_, err = c.sendSome(stream)
	time.Sleep(rand.N(5 * time.Millisecond))
	return errors.Join(err, socket.SetLinger(0), socket.Close())
}

// stallConnection reads nothing until the server's timeouts have passed. The server must then have
// ended the connection, and what it had sent must be right. The client goes on meanwhile.
func (c *soakClient) stallConnection() error {
	stream, _, err := c.connect()
	if err != nil {
		return err
	}
	file, err := c.sendSome(stream)
	if err != nil {
		return errors.Join(err, stream.Close())
	}
	c.soak.stalled.Go(func() {
		defer stream.Close()
		time.Sleep(soakIdleTimeout + 2*time.Second)
		if err := checkStalled(bufio.NewReader(stream), file); err != nil {
			c.soak.t.Errorf("%s, after a stall: %v", c.label, err)
		}
	})
	return nil
}

func checkStalled(in *bufio.Reader, file *soakFile) error {
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		return onlyTimeout(err)
	}
	if response.StatusCode != http.StatusRequestTimeout {
		if got, _ := testenv.Compare(response.Body, file.content()); !got.IsPrefix() {
			return fmt.Errorf("%s gives %s and %v", file.path, response.Status, got)
		}
	}
	_, err = io.Copy(io.Discard, in)
	return onlyTimeout(err)
}
