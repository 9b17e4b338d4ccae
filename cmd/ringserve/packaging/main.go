// Packaging builds ringserve's static archives and Debian packages:
//
//	go run ./cmd/ringserve/packaging [--out DIR] [--arch amd64|arm64]
//
// The man page and the completions are generated from the command's own grammar.
package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"
)

func main() {
	var options struct {
		Out  string   `placeholder:"DIR" default:"dist" help:"Where to put them (default: ${default})."`
		Arch []string `placeholder:"ARCH" default:"amd64,arm64" enum:"amd64,arm64" help:"Build only for amd64, or for arm64."`
	}
	ctx := kong.Parse(&options, kong.Description("Build ringserve's archives and Debian packages."))
	ctx.FatalIfErrorf(release(options.Out, options.Arch))
}

// release writes an archive and a package for each architecture, and their SHA256SUMS.
func release(out string, architectures []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "ringserve-packaging")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	var sums []byte
	for _, arch := range slices.Compact(slices.Sorted(slices.Values(architectures))) {
		s, err := newStage(filepath.Join(scratch, arch), arch)
		if err != nil {
			return err
		}
		for _, write := range []func(out string) (string, error){s.writeArchive, s.writeDeb} {
			path, err := write(out)
			if err != nil {
				return err
			}
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), filepath.Base(path))
			fmt.Println(path)
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

// runGo shows the go command's output only if it fails.
func runGo(variables []string, args ...string) error {
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), variables...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command, err, output)
	}
	return nil
}
