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
	// slotTimeout is how long a request waits for a slot. It absorbs a burst, but keeps the queue short.
	slotTimeout = time.Second

	// exitTimeout is how long Close waits for killed programs. One that is blocked on a failed disk never exits.
	exitTimeout = 2 * time.Second
)

// Config applies to every program.
type Config struct {
	Timeout   time.Duration // The limit on a whole run.
	Processes int           // How many programs may run at once, not counting their children.
	Software  string        // The value of SERVER_SOFTWARE.
	Documents string        // What PATH_TRANSLATED starts with. Empty leaves it unset.
}

// A Gateway must be opened before its handlers are used.
type Gateway struct {
	config Config
	slots  chan struct{} // It holds a value for each program that runs.
	ctx    context.Context
	stop   context.CancelFunc

	log      *slog.Logger
	flushLog func()
	tempLock *os.File
}

// New returns a Gateway that is not yet open. It changes nothing on disk.
func New(config Config) *Gateway {
	g := &Gateway{config: config, slots: make(chan struct{}, config.Processes)}
	g.ctx, g.stop = context.WithCancel(context.Background())
	return g
}

// Open prepares this process to start programs. It must be called before the sandbox is entered.
func (g *Gateway) Open(log *slog.Logger) (err error) {
	g.tempLock, err = openTempFolder()
	if err != nil {
		return fmt.Errorf("cannot make a temporary folder: %w; remove what is in the way, or set TMPDIR", err)
	}
	if err := closeInheritedOnExec(); err != nil {
		return fmt.Errorf("cannot list the server's descriptors: %w; mount /proc", err)
	}
	// A program has the server's user, and could otherwise read its keys and variables.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot keep programs out of the server's memory: %w; allow prctl", err)
	}
	g.log, g.flushLog = asynclog.New(log) // A log that blocks must not hold a slot.
	return nil
}

// closeInheritedOnExec keeps programs from getting the descriptors that the server inherited. Those
// that it opened itself already close on exec.
func closeInheritedOnExec() error {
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

// Close kills every program, and waits until each has been cleaned up.
func (g *Gateway) Close() {
	defer g.flushLog()
	g.stop()
	timeout := time.After(exitTimeout)
	for range cap(g.slots) {
		select {
		case g.slots <- struct{}{}:
		case <-timeout:
			return
		}
	}
}

func (g *Gateway) takeSlot(ctx context.Context) bool {
	select {
	case g.slots <- struct{}{}:
		return true
	case <-time.After(slotTimeout):
	case <-ctx.Done():
	}
	return false
}

func (g *Gateway) freeSlot() { <-g.slots }
