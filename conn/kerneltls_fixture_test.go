package conn_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

// crypto/tls has no setting for the suites of TLS 1.3, but lets other packages reach these lists.
var (
	//go:linkname suitesWithAES crypto/tls.defaultCipherSuitesTLS13
	suitesWithAES []uint16
	//go:linkname suitesWithoutAES crypto/tls.defaultCipherSuitesTLS13NoAES
	suitesWithoutAES []uint16
)

// useSuite makes clients offer only one suite until the test ends.
func useSuite(t *testing.T, suite uint16) {
	with, without := suitesWithAES, suitesWithoutAES
	t.Cleanup(func() { suitesWithAES, suitesWithoutAES = with, without })
	suitesWithAES, suitesWithoutAES = []uint16{suite}, []uint16{suite}
}

// needKernelTLS skips the test on a kernel without TLS, or fails it if TEST_KTLS is "true".
func needKernelTLS(t *testing.T) {
	t.Helper()
	err := conn.CheckKernelTLS()
	if err != nil && os.Getenv("TEST_KTLS") != "true" {
		t.Skipf("needs kernel TLS: %v", err)
	}
	must(t, err)
}

// sharedText is a log that one goroutine writes and another reads.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// kernelFileSize is more than the sockets of a kernelFixture buffer.
const kernelFileSize = 600<<10 + 123

// A kernelFixture is a server with KernelTLS. It takes lines: "OFFSET LENGTH" for a span of its file
// between < and >, "spend BYTES" to use up its key, and "close".
type kernelFixture struct {
	*fixture
	*testenv.Certificate
	file string
	log  sharedText
	sent chan int64 // It gets Sent of each connection that has closed.
}

func eachKernelServer(t *testing.T, body func(*testing.T, *kernelFixture)) {
	needKernelTLS(t)
	eachSecureServer(t, true, body)
}

func eachSecureServer(t *testing.T, inKernel bool, body func(*testing.T, *kernelFixture)) {
	for _, engine := range []conn.Engine{conn.Uring, conn.Epoll} {
		t.Run(string(engine), func(t *testing.T) {
			if engine == conn.Uring {
				testenv.Ring(t)
			}
			useSuite(t, tls.TLS_AES_128_GCM_SHA256)
			k := &kernelFixture{Certificate: testenv.NewCertificate(t, "files.test"), file: filepath.Join(t.TempDir(), "f"), sent: make(chan int64, 64)}
			log := slog.New(slog.NewTextHandler(&k.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
			k.fixture = &fixture{t: t, network: "tcp", config: conn.Config{Engine: engine, Loops: 1, MaxConns: 64, KernelTLS: inKernel, Log: log}}
			k.Client.CurvePreferences = []tls.CurveID{tls.X25519} // It is the quickest under emulation.
			must(t, os.WriteFile(k.file, noise()[:kernelFileSize], 0o644))
			defer k.stop()
			body(t, k)
			for _, c := range k.clients {
				c.Close()
			}
			testenv.Eventually(t, "the server holds nothing", func() bool { return k.server.Stats() == conn.Stats{} })
		})
	}
}

type spanHandler struct {
	root *conn.Root
	sent chan<- int64
}

func (h spanHandler) Closed(c *conn.Conn) { h.sent <- c.Sent() }

func (h spanHandler) Serve(c *conn.Conn) {
	line, _, whole := strings.Cut(string(c.Input()), "\n")
	var offset, length int64
	if !whole && c.InputEnded() || line == "close" {
		c.Close()
		return
	}
	if !whole {
		return
	}
	if _, err := fmt.Sscanf(line, "spend %d", &length); err == nil {
		c.SpendKernelKey(int(length))
		c.Consume(len(line) + 1)
		return
	}
	file, err := c.Open(h.root, []byte("f"))
	if err != nil {
		if !errors.Is(err, conn.ErrPending) {
			c.Abort()
		}
		return
	}
	defer file.Close()
	c.Consume(len(line) + 1)
	_, _ = fmt.Sscan(line, &offset, &length)
	fmt.Fprint(c, "<")
	c.SendFile(file, offset, length)
	fmt.Fprint(c, ">")
}

func (k *kernelFixture) run() {
	address := "127.0.0.1:0"
	if k.network == "unix" {
		address = "unix:" + filepath.Join(k.t.TempDir(), "s")
	}
	listener, err := conn.ListenTLS(address, k.Server)
	must(k.t, err)
	k.listeners = append(k.listeners, listener)
	handler := spanHandler{openRoot(k.t, filepath.Dir(k.file), ""), k.sent}
	k.start(func() conn.Handler { return handler })
}

// A secureClient speaks TLS, and can also write records of its own making.
type secureClient struct {
	client
	raw    client
	state  tls.ConnectionState
	keys   bytes.Buffer
	sealed uint64 // How many records sendRecord has written with the current key.

	updates int // How many times nextKey has been called.
}

func (k *kernelFixture) connect() *secureClient {
	k.t.Helper()
	raw := k.dial()
	must(k.t, raw.Conn.(interface{ SetReadBuffer(int) error }).SetReadBuffer(64<<10))
	return k.handshake(raw)
}

func (k *kernelFixture) handshake(raw client) *secureClient {
	k.t.Helper()
	c := &secureClient{raw: raw}
	config := k.Client.Clone()
	config.KeyLogWriter = &c.keys
	secure := tls.Client(strictEnd{c.raw.Conn}, config)
	must(k.t, secure.SetDeadline(time.Now().Add(waitTimeout)))
	must(k.t, secure.Handshake())
	c.client, c.state = client{secure, k.t}, secure.ConnectionState()
	return c
}

var errNoCloseNotify = errors.New("the stream ended without close_notify")

// strictEnd makes io.EOF from crypto/tls mean close_notify. It would also give that for a bare end between records.
type strictEnd struct{ net.Conn }

func (s strictEnd) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		err = errNoCloseNotify
	}
	return n, err
}

func spanRequest(offset, length int) string { return fmt.Sprintln(offset, length) }

func spanReply(offset, length int) string { return "<" + string(noise()[offset:][:length]) + ">" }

func (c *secureClient) fetch(offset, length int) {
	c.t.Helper()
	c.send(spanRequest(offset, length)).expect(spanReply(offset, length))
}

// expectCut reads to the end, which must be an error that contains cause. What comes before it must begin want.
func (c *secureClient) expectCut(want, cause string) {
	c.t.Helper()
	must(c.t, c.SetReadDeadline(time.Now().Add(waitTimeout)))
	got, err := io.ReadAll(c)
	if !strings.HasPrefix(want, string(got)) {
		c.t.Errorf("some of the %d bytes before the end are wrong", len(got))
	}
	if errors.Is(err, errNoCloseNotify) && cause == "" {
		return
	}
	if err == nil || cause == "" || !strings.Contains(err.Error(), cause) {
		c.t.Errorf("the connection ended with %v after %d bytes, want %q", err, len(got), cause)
	}
}

// nextKey makes sendRecord use the key that follows a key update.
func (c *secureClient) nextKey() { c.updates, c.sealed = c.updates+1, 0 }

// sendRecord seals a record with AES-128-GCM. Nothing may have been sent through crypto/tls.
func (c *secureClient) sendRecord(contentType byte, content string) {
	_, rest, _ := strings.Cut(c.keys.String(), "CLIENT_TRAFFIC_SECRET_0")
	secret, err := hex.DecodeString(strings.Fields(rest)[1])
	must(c.t, err)
	for range c.updates {
		secret, err = hkdf.Expand(sha256.New, secret, "\x00\x20\x11tls13 traffic upd\x00", 32)
		must(c.t, err)
	}
	key, err := hkdf.Expand(sha256.New, secret, "\x00\x10\x09tls13 key\x00", 16)
	must(c.t, err)
	nonce, err := hkdf.Expand(sha256.New, secret, "\x00\x0c\x08tls13 iv\x00", 12)
	must(c.t, err)
	block, err := aes.NewCipher(key)
	must(c.t, err)
	gcm, err := cipher.NewGCM(block)
	must(c.t, err)
	nonce[11] ^= byte(c.sealed)
	c.sealed++
	header := []byte{23, 3, 3, 0, byte(len(content) + 17)}
	c.raw.send(string(header) + string(gcm.Seal(nil, nonce, append([]byte(content), contentType), header)))
}

// serverSocket returns the descriptor of the other end of a TCP connection.
func (c *secureClient) serverSocket() int {
	c.t.Helper()
	for fd := range 4096 {
		peer, _ := unix.Getpeername(fd)
		if peer, ok := peer.(*unix.SockaddrInet4); ok && peer.Port == c.LocalAddr().(*net.TCPAddr).Port {
			return fd
		}
	}
	c.t.Fatal("the server has no socket for the client")
	return -1
}

// kernelRecords asks the kernel for the number of the server's next record. It is 0 if the kernel has no key.
func (c *secureClient) kernelRecords() int {
	var info [56]byte // struct tls12_crypto_info_*
	size := uint32(len(info))
	if c.state.CipherSuite == tls.TLS_AES_128_GCM_SHA256 {
		size = 40
	}
	const sending = 1
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(c.serverSocket()), unix.SOL_TLS, sending,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	return int(binary.BigEndian.Uint64(info[size-8:]))
}

// fetchFromKernel fetches a span, and checks that the kernel has made enough records for it.
func (c *secureClient) fetchFromKernel(offset, length int) {
	c.t.Helper()
	c.fetch(offset, length)
	if records := c.kernelRecords(); records <= length>>14 {
		c.t.Fatalf("the kernel has counted %d records for %d bytes", records, length)
	}
}
