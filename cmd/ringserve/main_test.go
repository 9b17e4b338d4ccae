package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/acme"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// binary is the built program, where any user can run it.
var binary string

var racy = flag.Bool("racy", false, "build the program with the race detector")

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "ringserve" || os.Args[0] == wire.ServingName || os.Args[0] == acme.ProcessName {
		main() // See build.
		return
	}
	if os.Args[0] == "filtered" {
		panic(execFiltered(os.Args[1], os.Args[2], os.Args[3:]))
	}
	_ = flag.Set("test.parallel", "8") // Most of these tests spend their time waiting.
	flag.Parse()
	syscall.Umask(0o022) // Servers that run as nobody read the tests' files.
	dir, err := publicTempDir()
	if err == nil {
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "ringserve")
		err = build()
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// build falls back on a copy of the test binary, for machines that have only
// that. Linking main into it also tells the test cache when the program changes.
func build() error {
	_, noSource := os.Stat("main.go")
	if _, noGo := exec.LookPath("go"); noGo != nil || noSource != nil {
		self, err := os.ReadFile("/proc/self/exe")
		if err != nil {
			return err
		}
		return os.WriteFile(binary, self, 0o755)
	}
	// Any setting that differs from those of go test would compile every dependency again.
	// Debugging information would only make the program slower to link and to copy.
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", *racy), "-o", binary, ".")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

func publicTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "ringserve")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}
