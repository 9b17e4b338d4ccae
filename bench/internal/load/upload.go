package load

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/bench/internal/content"
)

// uploadTurn is how much of a body a client sends before the next has its turn.
const uploadTurn = 1 << 20

// patternFile holds content.Pattern in memory, so that sendfile can send bodies without a copy.
var patternFile = sync.OnceValues(func() (*os.File, error) {
	fd, err := unix.MemfdCreate("upload", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("memfd_create: %w", err)
	}
	file := os.NewFile(uintptr(fd), "the uploads' pattern")
	_, err = file.Write(content.Pattern())
	return file, err
})

// sendBody sends one turn's part of an upload, and returns the kind of fault if there is one.
func (w *worker) sendBody(c *client) (fault string) {
	t := &w.targets[c.target]
	start, length := t.seed.InPattern(t.Size-c.unsentBody, min(c.unsentBody, uploadTurn))
	n, err := unix.Sendfile(c.fd, int(w.pattern.Fd()), &start, int(length))
	if err != nil && err != unix.EAGAIN && err != unix.EINTR {
		return err.Error()
	}
	c.unsentBody -= int64(max(n, 0))
	return ""
}
