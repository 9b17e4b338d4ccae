package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const ringservePackage = "github.com/ringserve/ringserve/cmd/ringserve"

// findRingserve returns the binary given, or else the one beside this program, or
// else one that it builds in scratch.
func findRingserve(ctx context.Context, given, scratch string) (string, error) {
	if given != "" {
		path, err := filepath.Abs(given)
		if err == nil {
			_, err = exec.LookPath(path)
		}
		if err != nil {
			return "", fmt.Errorf("--ringserve: %w", err)
		}
		return path, nil
	}
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), "ringserve")); err == nil {
			fmt.Fprintln(os.Stderr, "Measuring", path)
			return path, nil
		}
	}
	if exec.CommandContext(ctx, "go", "list", "-find", ringservePackage).Run() != nil {
		return "", errors.New("found no ringserve to measure; name one with --ringserve, or run this in the checkout with Go installed")
	}
	fmt.Fprintln(os.Stderr, "Building ringserve from the checkout")
	path := filepath.Join(scratch, "ringserve")
	build := exec.CommandContext(ctx, "go", "build", "-o", path, ringservePackage)
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+scratch), os.Stderr
	if err := build.Run(); err != nil {
		return "", fmt.Errorf("build ringserve: %w", err)
	}
	return path, nil
}
