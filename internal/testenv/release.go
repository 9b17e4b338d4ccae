package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ReleasedCommit is the last release, with which this code must stay compatible.
const ReleasedCommit = "14af67a8b8712cf47d0071ab1af2404f8fc2a8c2"

// ReleasedSource returns a temporary folder that holds the files of ReleasedCommit.
// Compiling them takes long, so it skips the test unless CI or TEST_RELEASE is "true".
func ReleasedSource(t testing.TB) string {
	t.Helper()
	if testing.Short() || os.Getenv("CI") != "true" && os.Getenv("TEST_RELEASE") != "true" {
		t.Skip("compiles the last release from the git history; CI=true or TEST_RELEASE=true runs it, without -short")
	}
	for _, program := range []string{"go", "git", "tar"} {
		Program(t, program)
	}
	top, err := exec.Command("git", "rev-parse", "--show-toplevel").CombinedOutput()
	if err != nil {
		Missing(t, "needs a git clone: %v: %s", err, top)
	}
	archive := filepath.Join(t.TempDir(), "release.tar")
	output, err := exec.Command("git", "-C", strings.TrimSpace(string(top)), "archive", "--output", archive, ReleasedCommit).CombinedOutput()
	if err != nil {
		Missing(t, "needs commit %s, which git fetch --unshallow brings: %v: %s", ReleasedCommit, err, output)
	}
	dir := t.TempDir()
	output, err = exec.Command("tar", "-xf", archive, "-C", dir).CombinedOutput()
	if err != nil {
		t.Fatalf("tar: %v: %s", err, output)
	}
	return dir
}
