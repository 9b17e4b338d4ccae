package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// http2Client is one connection of Go's client. Unlike an http.Client, it never sends a request twice.
type http2Client struct {
	*fixture
	connection *http.ClientConn
	base       string
}

// connectHTTP2 accepts any certificate. Its window is small, so a download that is not read stalls.
func (p *process) connectHTTP2(scheme string) (*http2Client, error) {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		HTTP2:           &http.HTTP2Config{MaxReceiveBufferPerStream: 256 << 10},
		Protocols:       new(http.Protocols),
	}
	transport.Protocols.SetHTTP2(scheme == "https")
	transport.Protocols.SetUnencryptedHTTP2(scheme == "http")
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	connection, err := transport.NewClientConn(ctx, scheme, p.address)
	return &http2Client{p.fixture, connection, scheme + "://" + p.address}, err
}

func (p *process) dialHTTP2(scheme string) *http2Client {
	p.t.Helper()
	c, err := p.connectHTTP2(scheme)
	p.must(err)
	p.t.Cleanup(func() { c.connection.Close() })
	return c
}

// roundTrip reads no further than the head. The whole exchange must end within waitTimeout.
func (c *http2Client) roundTrip(method, target string, body io.Reader, fields ...string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	c.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, c.base+target, body)
	if err != nil {
		return nil, err
	}
	for _, field := range fields {
		name, value, _ := strings.Cut(field, ": ")
		request.Header.Add(name, value)
	}
	response, err := c.connection.RoundTrip(request)
	if err == nil && response.ProtoMajor != 2 {
		err = fmt.Errorf("the response came over %s", response.Proto)
	}
	return response, err
}

func (c *http2Client) get(target string, fields ...string) *http.Response {
	c.t.Helper()
	response, err := c.roundTrip(http.MethodGet, target, nil, fields...)
	c.must(err)
	return response
}

func (c *http2Client) post(target string, body io.Reader, fields ...string) *http.Response {
	c.t.Helper()
	response, err := c.roundTrip(http.MethodPost, target, body, fields...)
	c.must(err)
	return response
}

// unprocessed reports whether a request was never sent, or was named by a GOAWAY as not processed.
// net/http does not export these errors.
func unprocessed(err error) bool {
	return strings.Contains(err.Error(), "client conn not usable") || strings.Contains(err.Error(), "graceful shutdown GOAWAY")
}

// requestUntilGoAway keeps three streams busy, and counts their responses. A lost request fails the test.
func (c *http2Client) requestUntilGoAway(ctx context.Context, requests *atomic.Int64) {
	var streams sync.WaitGroup
	for _, target := range []string{"/ten", "/ten", "/medium"} {
		want := map[string]string{"/ten": ten, "/medium": noise()[:1<<20]}[target]
		streams.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
				response, err := c.roundTrip(http.MethodGet, target, nil)
				if err != nil {
					if !unprocessed(err) {
						c.t.Errorf("a request for %s over HTTP/2 was lost: %v", target, err)
					}
					return
				}
				if body, err := io.ReadAll(response.Body); string(body) != want || err != nil {
					c.t.Errorf("%s over HTTP/2 gave status %d and %d bytes: %v", target, response.StatusCode, len(body), err)
					return
				}
				requests.Add(1)
			}
		})
	}
	streams.Wait()
}

// loadHTTP2 is like load, for a TLS listener. It connects again after each GOAWAY.
func (p *process) loadHTTP2() (finish func() int64) {
	ctx, stop := context.WithCancel(p.t.Context())
	var client sync.WaitGroup
	var requests atomic.Int64
	client.Go(func() {
		for ctx.Err() == nil && !p.t.Failed() {
			c, err := p.connectHTTP2("https")
			if err != nil {
				p.t.Errorf("a client of HTTP/2 cannot connect: %v", err)
				return
			}
			c.requestUntilGoAway(ctx, &requests)
			c.connection.Close()
		}
	})
	p.t.Cleanup(client.Wait)
	return func() int64 {
		stop()
		client.Wait()
		if requests.Load() == 0 {
			p.t.Error("no request was answered over HTTP/2")
		}
		return requests.Load()
	}
}
