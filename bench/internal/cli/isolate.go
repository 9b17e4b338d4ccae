package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/lab"
)

const (
	handoverVariable = "_RINGSERVE_BENCH_HANDOVER"
	// statusNoNamespace is the second process's exit status if it could not set up its namespace, and
	// so did nothing.
	statusNoNamespace = 75
)

var errNoNamespace = errors.New("no network namespace")

// A handover is what the lab passes to itself when it starts again in a private
// network namespace, which a Go program cannot enter with all its threads.
type handover struct{ Scratch, Ringserve string }

func receivedHandover() (h handover, ok bool) {
	err := json.Unmarshal([]byte(os.Getenv(handoverVariable)), &h)
	return h, err == nil
}

// runIsolated repeats this command in a namespace, and waits for it.
func (h handover) runIsolated(ctx context.Context) error {
	runtime.LockOSThread() // The child is signalled if this thread ends.
	defer runtime.UnlockOSThread()
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Env = os.Args, append(os.Environ(), handoverVariable+"="+string(text))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, host.PrivateNetwork()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Start(); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("%w: %w", errNoNamespace, errors.Unwrap(err))
	}
	err = cmd.Wait()
	switch status := cmd.ProcessState.ExitCode(); {
	case status == statusNoNamespace:
		return fmt.Errorf("%w: not allowed to configure one", errNoNamespace)
	case status > 0:
		return exitStatus(status)
	}
	return err
}

// setUpIsolated is the second process's side of runIsolated.
func (h handover) setUpIsolated(o *lab.Options) error {
	if host.SetUpNetwork() != nil {
		return exitStatus(statusNoNamespace)
	}
	o.Scratch, o.Ringserve, o.Network = h.Scratch, h.Ringserve, "loopback in a private namespace"
	return nil
}
