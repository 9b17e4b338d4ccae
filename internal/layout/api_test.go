package layout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func apidiff(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command(testenv.Program(t, "apidiff"), args...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("apidiff %q: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

// exportAPI returns a file that describes every package of the module in dir.
func exportAPI(t *testing.T, dir string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "api")
	apidiff(t, dir, "-m", "-w", file, strings.TrimSuffix(module, "/"))
	return file
}

// incompatibilities returns one line for each. It leaves out internal packages.
func incompatibilities(t *testing.T, before, after string) string {
	t.Helper()
	return apidiff(t, ".", "-m", "-incompatible", before, after)
}

func TestAPIIsCompatibleWithTheRelease(t *testing.T) {
	source := testenv.ReleasedSource(t)
	released, current := exportAPI(t, source), exportAPI(t, top)
	if changes := incompatibilities(t, released, current); changes != "" {
		t.Errorf("these changes break programs that were written for the last release:\n%s", changes)
	}
	t.Log(apidiff(t, ".", "-m", released, current))

	// apidiff exits with 0 whatever it finds, so this shows that the check can fail.
	extra := "package httpx\n\nfunc (*Server) OnlyInTheRelease() {}\n"
	if err := os.WriteFile(filepath.Join(source, "httpx/extra.go"), []byte(extra), 0o644); err != nil {
		t.Fatal(err)
	}
	if changes := incompatibilities(t, exportAPI(t, source), current); !strings.Contains(changes, "OnlyInTheRelease: removed") {
		t.Errorf("a removed method was not reported: %q", changes)
	}
}
