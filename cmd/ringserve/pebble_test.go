package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/ringserve/ringserve/internal/testenv"
)

// Pebble cannot be given port 0, so each authority has a loopback address of its own, and these ports.
const (
	pebblePort = 14000 + iota
	pebbleManagementPort
	challengeHTTPPort
	challengeTLSPort
	otherTLSPort // The authority does not connect to it.
)

var authorities atomic.Int32

// An authority is Pebble, behind a proxy that counts requests and can fail them. Every name leads to its address.
type authority struct {
	*fixture
	address   netip.Addr
	pebble    *process
	client    *http.Client // It trusts Pebble's own listeners.
	directory string
	routes    http.Handler   // It passes requests to Pebble.
	roots     *x509.CertPool // What Pebble's certificates lead to.

	orders, advices atomic.Int32
	replacing       atomic.Int32                     // The orders that name a certificate to replace.
	fault           atomic.Pointer[http.HandlerFunc] // If it is set, it answers in Pebble's place.
}

// startAuthority starts an authority whose certificates last for lifetime.
func (f *fixture) startAuthority(lifetime time.Duration) *authority {
	f.t.Helper()
	program := testenv.Program(f.t, "pebble")
	a := &authority{fixture: f, address: netip.AddrFrom4([4]byte{127, byte(1 + os.Getpid()>>8%250), byte(os.Getpid()), byte(1 + authorities.Add(1)%250)})}
	own := testenv.NewCertificate(f.t, "authority.test")
	config, err := json.Marshal(map[string]any{"pebble": map[string]any{
		"listenAddress": a.at(pebblePort), "managementListenAddress": a.at(pebbleManagementPort),
		"httpPort": challengeHTTPPort, "tlsPort": challengeTLSPort, "keyAlgorithm": "ecdsa",
		"certificate": f.write("authority.crt", own.CertPEM), "privateKey": f.write("authority.key", own.KeyPEM),
		"profiles":        map[string]any{"default": map[string]any{"validityPeriod": int(lifetime.Seconds())}},
		"domainBlocklist": []string{"blocked.test"},
	}})
	f.must(err)
	a.pebble = f.program(program, "out", "-config", f.write("pebble.json", string(config)), "-dnsserver", a.startDNS()).
		with("PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0").start()
	a.client = &http.Client{Transport: &http.Transport{TLSClientConfig: own.Client}, Timeout: waitTimeout}
	f.t.Cleanup(a.client.CloseIdleConnections)
	a.awaitGet(pebblePort, "/dir")
	a.roots = x509.NewCertPool()
	a.roots.AppendCertsFromPEM(a.awaitGet(pebbleManagementPort, "/roots/0"))
	a.startProxy(own.Server)
	return a
}

func (a *authority) at(port uint16) string { return netip.AddrPortFrom(a.address, port).String() }

func (a *authority) awaitGet(port uint16, path string) (body []byte) {
	a.t.Helper()
	testenv.Eventually(a.t, "Pebble listens", func() bool {
		response, err := a.client.Get("https://" + a.at(port) + path)
		if err == nil {
			defer response.Body.Close()
			body, err = io.ReadAll(response.Body)
		}
		return err == nil
	})
	return body
}

func (a *authority) startProxy(config *tls.Config) {
	quiet := log.New(io.Discard, "", 0)
	pebble := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: a.at(pebblePort)})
	pebble.Transport, pebble.ErrorLog = a.client.Transport, quiet
	routes := http.NewServeMux()
	a.routes = routes
	routes.Handle("/", pebble)
	routes.HandleFunc("/order-plz", func(w http.ResponseWriter, r *http.Request) {
		a.countOrder(r)
		pebble.ServeHTTP(w, r)
	})
	routes.HandleFunc("/draft-ietf-acme-ari-03/", func(w http.ResponseWriter, r *http.Request) {
		pebble.ServeHTTP(w, r)
		a.advices.Add(1)
	})
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := a.fault.Load(); fault != nil {
			(*fault)(w, r)
		} else {
			routes.ServeHTTP(w, r)
		}
	}))
	proxy.TLS, proxy.Config.ErrorLog = config, quiet
	proxy.StartTLS()
	a.t.Cleanup(proxy.Close)
	a.directory = proxy.URL + "/dir"
}

func (a *authority) countOrder(r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var signed struct{ Payload string }
	_ = json.Unmarshal(body, &signed)
	if payload, _ := base64.RawURLEncoding.DecodeString(signed.Payload); bytes.Contains(payload, []byte(`"replaces"`)) {
		a.replacing.Add(1)
	}
	a.orders.Add(1)
}

func (a *authority) fail(fault http.HandlerFunc) { a.fault.Store(&fault) }

// dropConnection is the fault of an authority that is down.
func dropConnection(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// adviseRenewal makes the authority advise renewing a certificate at once.
func (a *authority) adviseRenewal(leaf *x509.Certificate) {
	a.t.Helper()
	request, err := json.Marshal(map[string]string{
		"Certificate": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.Raw})),
		"ARIResponse": `{"suggestedWindow": {"start": "2020-01-01T00:00:00Z", "end": "2020-01-02T00:00:00Z"}}`,
	})
	a.must(err)
	response, err := a.client.Post("https://"+a.at(pebbleManagementPort)+"/set-renewal-info/", "application/json", bytes.NewReader(request))
	a.must(err)
	a.finish(response, http.StatusOK, "")
}

// startDNS starts the only name server that Pebble asks, and returns its address. Pebble asks over TCP.
func (a *authority) startDNS() string {
	listener, err := net.Listen("tcp", a.at(0))
	a.must(err)
	a.t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			stream, err := listener.Accept()
			if err != nil {
				return
			}
			go a.answerDNS(stream)
		}
	}()
	return listener.Addr().String()
}

func (a *authority) answerDNS(stream net.Conn) {
	defer stream.Close()
	var length [2]byte
	_, _ = io.ReadFull(stream, length[:])
	query, _ := io.ReadAll(io.LimitReader(stream, int64(length[0])<<8|int64(length[1])))
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return
	}
	message.Response, message.Additionals = true, nil
	if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: a.address.As4()}}}
	}
	answer, _ := message.Pack()
	_, _ = stream.Write(append([]byte{byte(len(answer) >> 8), byte(len(answer))}, answer...))
}

// command prepares a server for a.test that uses this authority, and serves as nobody if the test is root.
func (a *authority) command(args ...string) *process {
	args = append(args, "--acme=a.test", "--acme-directory", a.directory, "--acme-storage", a.path("state/acme"), "--control", a.path("control"))
	if os.Geteuid() == 0 {
		args = append(args, fmt.Sprint("--user=", nobodyID))
	}
	return a.ringserve(args...).with("SSL_CERT_FILE=" + a.path("authority.crt"))
}

const nobodyID = 65534

// serve starts such a server where the authority can validate it by TLS-ALPN-01.
func (a *authority) serve(args ...string) *process {
	a.t.Helper()
	return a.command(append(args, "--listen-tls", a.at(challengeTLSPort))...).serve()
}

// connect returns an error unless the server at port has a certificate of this authority for name.
func (a *authority) connect(port uint16, name string) (*client, *x509.Certificate, error) {
	server := &process{fixture: a.fixture, network: "tcp", address: a.at(port)}
	c, err := server.handshake(&tls.Config{RootCAs: a.roots, ServerName: name})
	if err != nil {
		c.stream.Close()
		return nil, nil, err
	}
	return c, c.stream.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

// awaitCertificate waits until the server has a certificate for name other than old, which may be nil.
func (a *authority) awaitCertificate(port uint16, name string, old *x509.Certificate) (leaf *x509.Certificate) {
	a.t.Helper()
	testenv.Eventually(a.t, "there is a new certificate for "+name, func() bool {
		c, found, err := a.connect(port, name)
		if err == nil {
			c.stream.Close()
			leaf = found
		}
		return err == nil && !found.Equal(old)
	})
	return leaf
}

func (a *authority) expectCertificate(want *x509.Certificate) {
	a.t.Helper()
	c, leaf, err := a.connect(challengeTLSPort, "a.test")
	a.must(err)
	defer c.stream.Close()
	if !leaf.Equal(want) {
		a.t.Errorf("the certificate is %v, want %v", leaf.SerialNumber, want.SerialNumber)
	}
	c.request("/ten").expect(200, ten)
}

func (a *authority) expectOrders(want int32) {
	a.t.Helper()
	if got := a.orders.Load(); got != want {
		a.t.Errorf("there were %d orders, want %d", got, want)
	}
}
