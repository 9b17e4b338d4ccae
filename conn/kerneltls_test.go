package conn_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestKernelTLSIsRefusedWithoutTheModule(t *testing.T) {
	server, err := conn.Start(conn.Config{KernelTLS: true, Loops: 1}, func() conn.Handler { return serving(echo) }, listenLocally(t))
	if err == nil {
		must(t, server.Shutdown(context.Background()))
	}
	protocols, readErr := os.ReadFile("/proc/sys/net/ipv4/tcp_available_ulp")
	if readErr != nil {
		t.Skipf("cannot tell whether the kernel has TLS: %v", readErr)
	}
	has := bytes.Contains(protocols, []byte("tls"))
	if has != (err == nil) || !has && !strings.Contains(err.Error(), "KernelTLS: the kernel's tls module") {
		t.Errorf("the kernel offers %q, and Start gave %v", protocols, err)
	}
}

func listenLocally(t *testing.T) *conn.Listener {
	listener, err := conn.Listen("127.0.0.1:0")
	must(t, err)
	return listener
}

func TestKernelTLSSendsFilesWithEverySuite(t *testing.T) {
	eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
		k.run()
		for _, suite := range []uint16{tls.TLS_AES_128_GCM_SHA256, tls.TLS_AES_256_GCM_SHA384, tls.TLS_CHACHA20_POLY1305_SHA256} {
			useSuite(t, suite)
			c := k.connect()
			if c.state.CipherSuite != suite {
				t.Fatalf("got suite %#x, want %#x", c.state.CipherSuite, suite)
			}
			c.fetchFromKernel(0, kernelFileSize)
			replies := spanReply(5, 1) + spanReply(4097, 70_001) + spanReply(9, 0)
			c.send(spanRequest(5, 1) + spanRequest(4097, 70_001) + spanRequest(9, 0) + "close\n").expect(replies).expectEnd()
			c.raw.expectEnd()
			c.raw.Close()
			if got, want := <-k.sent, int64(kernelFileSize+2+len(replies)); got != want {
				t.Errorf("Sent is %d, want %d", got, want)
			}
		}
		must(t, k.server.Shutdown(context.Background()))
		if !regexp.MustCompile(`sendfile[=:][1-9]`).MatchString(k.log.String()) {
			t.Errorf("the count of operations has no sendfile:\n%s", &k.log)
		}
	})
}

func TestKernelTLSWithEveryBody(t *testing.T) {
	for _, body := range []conn.Body{conn.BodySplice, conn.BodyCopy, conn.BodyZeroCopy} {
		t.Run(string(body), func(t *testing.T) {
			eachKernelServer(t, func(_ *testing.T, k *kernelFixture) {
				if body != conn.BodyZeroCopy || k.config.Engine == conn.Uring {
					k.config.Tuning.Body = body
				}
				k.run()
				c := k.connect()
				c.fetchFromKernel(1, 300_000)
				c.send("close\n").expectEnd()
			})
		})
	}
}

// Each case leaves a different number of records under the application key, or sends them at another time.
func TestKernelTLSCountsTickets(t *testing.T) {
	for name, change := range map[string]func(*kernelFixture){
		"one":  func(*kernelFixture) {},
		"none": func(k *kernelFixture) { k.Server.SessionTicketsDisabled = true },
		"after the client's certificate": func(k *kernelFixture) {
			k.Server.ClientAuth, k.Client.Certificates = tls.RequireAnyClientCert, k.Server.Certificates
		},
		"in three records": func(k *kernelFixture) {
			k.Server.WrapSession = func(state tls.ConnectionState, session *tls.SessionState) ([]byte, error) {
				session.Extra = [][]byte{make([]byte, 40_000)}
				return k.Server.EncryptTicket(state, session)
			}
			k.Server.UnwrapSession = k.Server.DecryptTicket
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
				var keys sharedText
				k.Server.KeyLogWriter, k.Client.ClientSessionCache = &keys, tls.NewLRUClientSessionCache(1)
				change(k)
				k.run()
				for _, resumes := range []bool{false, !k.Server.SessionTicketsDisabled} {
					c := k.connect()
					c.fetchFromKernel(7, 100)
					if c.state.DidResume != resumes {
						t.Errorf("DidResume is %v", c.state.DidResume)
					}
					if !strings.HasSuffix(keys.String(), c.keys.String()) {
						t.Error("the program's KeyLogWriter did not get the lines that the client's did")
					}
				}
			})
		})
	}
}

func TestKernelTLSLeavesOtherConnectionsInUserSpace(t *testing.T) {
	t.Run("version 1.2", func(t *testing.T) {
		eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
			k.Client.MaxVersion = tls.VersionTLS12
			k.run()
			c := k.connect()
			c.fetch(3, 100_000)
			if protocol, err := unix.GetsockoptString(c.serverSocket(), unix.IPPROTO_TCP, unix.TCP_ULP); protocol != "" || err != nil {
				t.Errorf("the socket has the upper layer %q, error %v", protocol, err)
			}
			c.send("close\n").expectEnd()
		})
	})
	t.Run("unix", func(t *testing.T) {
		eachKernelServer(t, func(_ *testing.T, k *kernelFixture) {
			k.network = "unix"
			k.run()
			c := k.connect()
			c.fetch(3, 100_000)
			c.send("close\n").expectEnd()
		})
	})
}

func TestKernelTLSFillsASmallSendBuffer(t *testing.T) {
	eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
		k.run()
		c := k.connect()
		must(t, unix.SetsockoptInt(c.serverSocket(), unix.SOL_SOCKET, unix.SO_SNDBUF, 8<<10))
		c.fetchFromKernel(0, 150_000)
	})
}

// TCP takes a record in many small parts here, so the kernel still holds the last one when the handler closes.
func TestKernelTLSClosesAfterTheLastRecord(t *testing.T) {
	eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
		k.run()
		dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) error {
			return socket.Control(func(fd uintptr) { must(t, unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, 2<<10)) })
		}}
		for range 3 {
			stream, err := dialer.Dial("tcp", k.listeners[0].Addr().String())
			must(t, err)
			k.clients = append(k.clients, client{stream, t})
			c := k.handshake(client{stream, t})
			must(t, unix.SetsockoptInt(c.serverSocket(), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 1))
			c.send(spanRequest(0, 16_000) + "close\n").expect(spanReply(0, 16_000)).expectEnd()
		}
	})
}

func TestKernelTLSNeverSendsWhatUserSpaceSeals(t *testing.T) {
	const (
		handshake, data = 22, 23
		requestUpdate   = "\x18\x00\x00\x01\x01"
		announceUpdate  = "\x18\x00\x00\x01\x00"
	)
	eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
		k.run()
		established := func() *secureClient {
			c := k.connect()
			c.sendRecord(data, spanRequest(0, 10))
			c.expect(spanReply(0, 10))
			return c
		}

		c := established()
		c.sendRecord(handshake, requestUpdate)
		c.expectCut("", "remote error: tls: internal error")
		c.raw.expectEnd()

		c = established()
		c.raw.send("\x17\x03\x03\x00\x20" + strings.Repeat("x", 32))
		c.expectCut("", "remote error: tls: bad record MAC")
		c.raw.expectEnd()

		// A client that changes only its own key needs no reply.
		c = established()
		c.sendRecord(handshake, announceUpdate)
		c.raw.closeWrite()
		c.expectEnd()

		c = established()
		must(t, unix.SetsockoptInt(c.serverSocket(), unix.SOL_SOCKET, unix.SO_SNDBUF, 32<<10))
		c.sendRecord(data, spanRequest(0, kernelFileSize))
		c.expect("<")
		c.sendRecord(handshake, requestUpdate)
		testenv.Eventually(t, "the server sees the second request", func() bool { return strings.Count(k.log.String(), "new key") == 2 })
		c.expectCut(string(noise()[:kernelFileSize-1]), "")
	})
}

func TestKernelTLSEndsAtTheLimitOfAKey(t *testing.T) {
	eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
		k.run()
		c := k.connect()
		c.send(fmt.Sprintln("spend", 359<<30))
		c.fetchFromKernel(0, 10)
		c.send(fmt.Sprintln("spend", 1<<30) + spanRequest(0, kernelFileSize))
		c.expectCut(spanReply(0, kernelFileSize)[:kernelFileSize], "")
		testenv.Eventually(t, "the log gives the reason", func() bool { return strings.Contains(k.log.String(), "one key") })
	})
}

func TestKernelTLSCutsAFileThatShrinks(t *testing.T) {
	eachKernelServer(t, func(t *testing.T, k *kernelFixture) {
		const left = 500_001
		k.run()
		c := k.connect()
		must(t, unix.SetsockoptInt(c.serverSocket(), unix.SOL_SOCKET, unix.SO_SNDBUF, 32<<10))
		c.send(spanRequest(0, kernelFileSize)).expect(spanReply(0, 1)[:2])
		must(t, os.Truncate(k.file, left))
		c.expectCut(string(noise()[1:left]), "")
	})
}

func TestKernelTLSIsRefusedOnAnMPTCPListener(t *testing.T) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, unix.IPPROTO_MPTCP)
	if err != nil {
		t.Skipf("needs MPTCP: %v", err)
	}
	must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must(t, syscall.Listen(fd, 1))
	listener, err := conn.Adopt(fd, testenv.NewCertificate(t, "files.test").Server)
	must(t, err)
	server, err := conn.Start(conn.Config{KernelTLS: true, Loops: 1}, func() conn.Handler { return serving(echo) }, listener)
	if err == nil {
		must(t, server.Shutdown(t.Context()))
	}
	if err == nil || !strings.Contains(err.Error(), "MPTCP") {
		t.Errorf("Start gave %v", err)
	}
}
