package conn_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// This runs the whole program, confined and as another user. It is here because .ci/kernel runs the
// tests of this package, and puts the program on the path.
func TestKernelTLSInTheProgram(t *testing.T) {
	if os.Getenv("TEST_KTLS") != "true" {
		t.Skip("needs kernel TLS, and ringserve on the path: set TEST_KTLS=true")
	}
	testenv.Root(t, "changing user")
	certificate, site, pair := testenv.NewCertificate(t, "files.test"), t.TempDir(), filepath.Join(t.TempDir(), "pair.pem")
	must(t, os.Chmod(filepath.Dir(site), 0o755))
	must(t, os.WriteFile(pair, []byte(certificate.CertPEM+certificate.KeyPEM), 0o600))
	must(t, os.WriteFile(filepath.Join(site, "f"), noise()[:kernelFileSize], 0o644))
	for _, engine := range []string{"uring", "epoll"} {
		t.Run(engine, func(t *testing.T) {
			var output sharedText
			program := exec.Command(testenv.Program(t, "ringserve"), "--engine", engine, "--user", "65534",
				"--ktls", "--listen-tls", "127.0.0.1:0", "--tls-cert", pair, site)
			program.Stdout, program.Stderr = &output, &output
			must(t, program.Start())
			defer func() {
				must(t, program.Process.Signal(syscall.SIGTERM))
				if err := program.Wait(); err != nil || t.Failed() {
					t.Errorf("the program ended with %v:\n%s", err, &output)
				}
			}()
			address := regexp.MustCompile(`https://(127\.0\.0\.1:\d+)/`)
			testenv.Eventually(t, "the program listens", func() bool { return address.MatchString(output.String()) })

			before := kernelSessions(t)
			secure, err := tls.Dial("tcp", address.FindStringSubmatch(output.String())[1], certificate.Client)
			must(t, err)
			defer secure.Close()
			const head = "GET /f HTTP/1.1\r\nHost: files.test\r\n"
			client{secure, t}.send(head + "\r\n" + head + "Range: bytes=5000-204999\r\n\r\n" + head + "Range: bytes=-3\r\nConnection: close\r\n\r\n")
			responses := bufio.NewReader(secure)
			for _, want := range [][]byte{noise()[:kernelFileSize], noise()[5000:205000], noise()[kernelFileSize-3 : kernelFileSize]} {
				response, err := http.ReadResponse(responses, nil)
				must(t, err)
				body, err := io.ReadAll(response.Body)
				must(t, err)
				must(t, response.Body.Close())
				if string(body) != string(want) {
					t.Fatalf("%s: got %d bytes that are not the %d of the file", response.Status, len(body), len(want))
				}
				logged := fmt.Sprintf(" %d %d", response.StatusCode, len(want))
				testenv.Eventually(t, "the log has"+logged, func() bool { return strings.Contains(output.String(), logged) })
			}
			if kernelSessions(t) == before {
				t.Error("the kernel was given no key")
			}
			expectKernelHTTP2(t, secure.RemoteAddr().String(), certificate.Client)
		})
	}
}

// expectKernelHTTP2 downloads the file on two streams of one connection, which the kernel must encrypt.
func expectKernelHTTP2(t *testing.T, address string, config *tls.Config) {
	before := kernelSessions(t)
	transport := &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}
	connection, err := transport.NewClientConn(t.Context(), "https", address)
	must(t, err)
	defer connection.Close()
	var responses []*http.Response
	for range 2 {
		request, err := http.NewRequest(http.MethodGet, "https://files.test/f", nil)
		must(t, err)
		response, err := connection.RoundTrip(request)
		must(t, err)
		defer response.Body.Close()
		responses = append(responses, response)
	}
	for _, response := range responses {
		body, err := io.ReadAll(response.Body)
		must(t, err)
		if response.ProtoMajor != 2 || string(body) != string(noise()[:kernelFileSize]) {
			t.Errorf("got %d bytes over %s, want the file over HTTP/2", len(body), response.Proto)
		}
	}
	if kernelSessions(t) == before {
		t.Error("the kernel was given no key for HTTP/2")
	}
}

// kernelSessions returns the kernel's count of the sending keys that it has been given.
func kernelSessions(t *testing.T) string {
	counts, err := os.ReadFile("/proc/net/tls_stat")
	must(t, err)
	return regexp.MustCompile(`TlsTxSw\s+\d+`).FindString(string(counts))
}
