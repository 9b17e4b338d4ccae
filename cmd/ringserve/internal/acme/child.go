package acme

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
)

// passedVariables are all that the ACME process gets of the environment, which may hold passwords.
var passedVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}

// spawn starts an ACME process, which exits when the link closes.
func spawn(handlers link.Handlers) (*link.Link, error) {
	failed := func(err error) (*link.Link, error) {
		return nil, fmt.Errorf("--acme: cannot start the process that gets certificates: %w", cli.Cause(err))
	}
	ours, theirs, err := link.Pair()
	if err != nil {
		return failed(err)
	}
	defer theirs.Close()
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(passedVariables, name)
	})
	command := &exec.Cmd{
		// Go's own resolver reads only the files that the sandbox allows.
		Path: "/proc/self/exe", Args: []string{ProcessName}, Env: append([]string{"GOMAXPROCS=1", "GODEBUG=netdns=go"}, environment...),
		Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
	}
	if err := command.Start(); err != nil {
		_ = ours.Close()
		return failed(err)
	}
	go command.Wait() //nolint:errcheck // The link shows that the process has ended.
	return link.New(ours, handlers), nil
}

// Check returns what would keep a server from using the storage. It changes nothing, and does not
// contact the authority.
func Check(settings Settings) error {
	child, err := spawn(nil)
	if err != nil {
		return err
	}
	defer child.Close()
	if _, err := callCheck.CallWithin(callTimeout, child, settings); err != nil {
		return fmt.Errorf("--acme-storage: %w", err)
	}
	return nil
}
