package serving

import (
	"os"
	"syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// These methods implement logs.Opener and certs.Files. The supervisor opens the files, because the
// sandbox would refuse one that has been rotated or renewed.

func (p *process) Log(path string) (*os.File, error) {
	return open(p, wire.OpenLog, wire.Path(path), path)
}

func (p *process) Syslog() (*os.File, error) { return open(p, wire.OpenSyslog, link.None{}, "syslog") }

func (p *process) Secret(path string) (*os.File, error) {
	return open(p, wire.OpenSecret, wire.Path(path), path)
}

// Keep stores secrets in the supervisor, so that a restart works even if their files are damaged.
func (p *process) Keep(secrets map[string][]byte) {
	var kept []wire.Secret
	for path, text := range secrets {
		kept = append(kept, wire.Secret{Path: wire.Path(path), Text: text})
	}
	_, _ = call(p, wire.StoreSecrets, kept)
}

func (p *process) Kept(path string) []byte {
	for _, secret := range p.kept {
		if secret.Path == wire.Path(path) {
			return secret.Text
		}
	}
	return nil
}

func open[Q any](p *process, method link.Method[Q, wire.File], request Q, name string) (*os.File, error) {
	answer, err := call(p, method, request)
	if err == nil && len(answer.FDs) == 0 {
		err = syscall.EMFILE // The kernel drops a descriptor that there is no room for.
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(answer.FDs[0]), name), nil
}
