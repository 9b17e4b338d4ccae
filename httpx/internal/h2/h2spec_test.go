package h2_test

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

// This runs over TLS, because on a plain listener HTTP/1.1 answers the case of an invalid preface.
func TestH2spec(t *testing.T) {
	testenv.Long(t, "runs the 146 cases of h2spec")
	program := testenv.Program(t, "h2spec")
	serveOver(t, []string{"tls"}, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("index.html", ten)
		host, port, _ := net.SplitHostPort(f.address)
		output, err := exec.CommandContext(t.Context(), program, "--strict", "--tls", "--insecure", "--timeout", "20", "--host", host, "--port", port).CombinedOutput()
		if err != nil || !strings.Contains(string(output), "146 tests, 146 passed, 0 skipped, 0 failed") {
			t.Errorf("h2spec: %v\n%s", err, output[max(strings.Index(string(output), "Failures:"), 0):])
		}
	})
}
