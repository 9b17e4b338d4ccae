package cgi

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/asynclog"
)

const (
	// slotPatience rides out a burst, without letting a queue build up.
	slotPatience = time.Second

	// exitPatience is for killed programs to go. One that waits for a dead disk never does.
	exitPatience = 2 * time.Second
)

// Config applies to every program.
type Config struct {
	Timeout   time.Duration // For a whole run.
	Processes int           // Programs at once, not counting their children.
	Software  string        // SERVER_SOFTWARE.
	Documents string        // What PATH_TRANSLATED starts with. Empty leaves it unset.
}

// A Gateway must be opened before its handlers are used.
type Gateway struct {
	config Config
	slots  chan struct{} // Holds a value for each program that runs.
	ctx    context.Context
	stop   context.CancelFunc

	log      *slog.Logger
	flushLog func()
	tempLock *os.File
}

// New changes nothing on disk.
func New(config Config) *Gateway {
	g := &Gateway{config: config, slots: make(chan struct{}, config.Processes)}
	g.ctx, g.stop = context.WithCancel(context.Background())
	return g
}

// Open readies this process for having children. It must come before the sandbox.
func (g *Gateway) Open(log *slog.Logger) (err error) {
	if g.tempLock, err = openTempFolder(); err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w; remove what is in the way, or set TMPDIR", err)
	}
	if err := hideDescriptors(); err != nil {
		return fmt.Errorf("cannot list the server's descriptors: %w; mount /proc", err)
	}
	// A program has the server's user, and could otherwise read its keys and variables.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot keep programs out of the server's memory: %w; allow prctl", err)
	}
	g.log, g.flushLog = asynclog.New(log) // A log that blocks must not hold a slot.
	return nil
}

// hideDescriptors is for those inherited from whoever started the server. Its own already close on exec.
func hideDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// Handler runs the programs beneath dir, an absolute path, for the URLs beneath prefix,
// which does not end in a slash.
func (g *Gateway) Handler(prefix, dir string) http.Handler { return &folder{g, prefix, dir} }

// Close kills every program, and waits until each has been cleared away.
func (g *Gateway) Close() {
	defer g.flushLog()
	g.stop()
	late := time.After(exitPatience)
	for range cap(g.slots) {
		select {
		case g.slots <- struct{}{}:
		case <-late:
			return
		}
	}
}

func (g *Gateway) takeSlot(ctx context.Context) bool {
	select {
	case g.slots <- struct{}{}:
		return true
	case <-time.After(slotPatience):
	case <-ctx.Done():
	}
	return false
}

func (g *Gateway) freeSlot() { <-g.slots }
