package probe

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/conn"
)

// report is printed as JSON, so its field names must not change.
type report struct {
	Kernel   string      `json:"kernel"`
	Arch     string      `json:"arch"`
	UID      int         `json:"uid"`
	Engine   conn.Engine `json:"engine"`
	Fallback string      `json:"fallback"`
	Features []feature   `json:"features"`
	Limits   []limit     `json:"limits"`
}

type feature struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	Used      bool   `json:"used"` // Whether a server with no flags uses it.
	Purpose   string `json:"purpose"`
	Unlock    string `json:"unlock"` // How to enable it. It is empty if the feature is used.
}

type limit struct {
	Name  string `json:"name"`
	Value int64  `json:"value"` // -1 for no limit.
	Note  string `json:"note"`
	text  string
}

func examine() (report, error) {
	info, err := trialStart()
	if err != nil {
		return report{}, fmt.Errorf("a server cannot start here: %w", err)
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return report{}, err
	}
	return report{
		Kernel: unix.ByteSliceToString(system.Release[:]), Arch: runtime.GOARCH, UID: os.Geteuid(),
		Engine: info.Engine, Fallback: info.Fallback,
		Features: slices.Concat(ringFeatures(info), ioFeatures(info), fileFeatures()),
		Limits:   limits(info),
	}, nil
}

// trialStart starts a real server, to see which features it uses. The server listens on an unnamed
// Unix socket, and resets any connection.
func trialStart() (conn.Info, error) {
	listener, err := conn.Listen("unix:")
	if err != nil {
		return conn.Info{}, err
	}
	server, err := conn.Start(conn.Config{Log: slog.New(slog.DiscardHandler)}, func() conn.Handler { return resetter{} }, listener)
	if err != nil {
		return conn.Info{}, err
	}
	return server.Info(), server.Shutdown(context.Background())
}

type resetter struct{}

func (resetter) Serve(c *conn.Conn) { c.Abort() }
func (resetter) Closed(*conn.Conn)  {}

func limits(info conn.Info) []limit {
	locked := resourceLimit("locked-memory", unix.RLIMIT_MEMLOCK, func(n int64) string { return cli.Size(n).String() })
	locked.Note = fmt.Sprintf("%v of the %v pool is registered", cli.Size(info.RegisteredMemory), cli.Size(info.BufferMemory))
	if info.Engine == conn.Uring && info.RegisteredMemory < info.BufferMemory {
		locked.Note += fmt.Sprintf("; all of it takes ulimit -l %d (LimitMEMLOCK)", 2*int64(info.Loops)*info.BufferMemory>>10)
	}
	files := resourceLimit("open-files", unix.RLIMIT_NOFILE, func(n int64) string { return strconv.FormatInt(n, 10) })
	files.Note = fmt.Sprintf("%d connections and %d large files; ulimit -Hn (LimitNOFILE) raises it", info.MaxConns, info.MaxFiles)
	return []limit{locked, files, {Name: "cpus", Value: int64(info.Loops), text: strconv.Itoa(info.Loops), Note: "a loop on each"}}
}

func resourceLimit(name string, resource int, format func(int64) string) limit {
	var rlimit unix.Rlimit
	if unix.Getrlimit(resource, &rlimit) != nil || rlimit.Cur == unix.RLIM_INFINITY {
		return limit{Name: name, Value: -1, text: "unlimited"}
	}
	return limit{Name: name, Value: int64(rlimit.Cur), text: format(int64(rlimit.Cur))}
}
