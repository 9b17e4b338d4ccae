package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// A soakClient does one action at a time. Several share a transport, and so a connection of HTTP/2.
type soakClient struct {
	soak      *soak
	label     string
	id        int
	transport *http.Transport
	dialer    *net.Dialer
	secure    bool
	actions   func() []soakAction
}

// soakTimeout bounds one request. It is long because a download may wait for a slot, and then be held to a rate.
const soakTimeout = 2 * time.Minute

// newClients returns clients for each protocol, with and without TLS.
func (s *soak) newClients() (clients []*soakClient) {
	add := func(from net.IP, http2, secure bool, kinds ...func(*soakClient) []soakAction) {
		dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: from}, Timeout: waitTimeout}
		transport := &http.Transport{
			DialContext: dialer.DialContext, TLSClientConfig: s.certificate.Client.Clone(), Protocols: new(http.Protocols),
			DisableCompression: true, ExpectContinueTimeout: soakTimeout,
			IdleConnTimeout: 2 * time.Second, // The server closes idle connections later than this.
		}
		transport.Protocols.SetHTTP1(!http2)
		transport.Protocols.SetHTTP2(http2)
		transport.Protocols.SetUnencryptedHTTP2(http2)
		for _, kind := range kinds {
			c := &soakClient{soak: s, id: len(clients), transport: transport, dialer: dialer, secure: secure}
			c.label = fmt.Sprintf("client %d (HTTP/2 %t, TLS %t)", c.id, http2, secure)
			c.actions = func() []soakAction { return kind(c) }
			clients = append(clients, c)
		}
	}
	download, upload, unreliable, greedy := (*soakClient).downloads, (*soakClient).uploads, (*soakClient).unreliableActions, (*soakClient).greedyActions
	for i := range byte(4) {
		http2, secure := i&1 != 0, i&2 != 0
		add(net.IPv4(127, 0, 0, 10+i), http2, secure, download, download, download, upload, unreliable)
		add(net.IPv4(127, 0, 1, 10+i), http2, secure, greedy, greedy, greedy)
	}
	return clients
}

func (c *soakClient) address() string {
	if c.secure {
		return c.soak.tlsAddress
	}
	return c.soak.address
}

// newRequest takes fields as "Name: value".
func (c *soakClient) newRequest(method, target, body string, fields ...string) *http.Request {
	scheme := "http://"
	if c.secure {
		scheme = "https://"
	}
	request, err := http.NewRequest(method, scheme+c.address()+target, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	for _, field := range fields {
		name, value, _ := strings.Cut(field, ": ")
		request.Header.Set(name, value)
	}
	if strings.HasPrefix(target, "/up/") {
		request.SetBasicAuth(soakUser, soakPassword)
	}
	return request
}

// do gives an error for any status but those wanted. Otherwise the caller closes the body.
func (c *soakClient) do(request *http.Request, wanted ...int) (*http.Response, error) {
	response, err := (&http.Client{Transport: c.transport, Timeout: soakTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	for _, status := range wanted {
		if response.StatusCode == status {
			return response, nil
		}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 300))
	return nil, fmt.Errorf("%s %s gives %s, want %v: %q", request.Method, request.URL.Path, response.Status, wanted, text)
}

// exchange is do for a response whose body does not matter.
func (c *soakClient) exchange(request *http.Request, wanted ...int) (http.Header, error) {
	response, err := c.do(request, wanted...)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.Header, err
}

// fetch downloads a file that must have exactly this content.
func (c *soakClient) fetch(path, want string) error {
	response, err := c.do(c.newRequest("GET", path, ""), 200)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return expectBytes(path, response.Body, want)
}

func expectBytes(what string, body io.Reader, want string) error {
	got, err := testenv.Compare(body, want)
	if err != nil {
		return fmt.Errorf("%s has %v: %w", what, got, err)
	}
	if !got.Equal() {
		return fmt.Errorf("%s has %v", what, got)
	}
	return nil
}
