package cli

import (
	"cmp"
	"log/slog"
	"runtime"
	"strconv"
	"time"

	"github.com/ringserve/ringserve/conn"
)

const defaultPort = 8080

// Listening holds the flags that say where a server listens.
type Listening struct {
	Listen Addresses `placeholder:"ADDR" sep:"none" unset:"127.0.0.1:8080" help:"Where to listen: HOST:PORT, :PORT for every interface, [::1]:PORT or unix:PATH. Port 0 picks one. Repeatable."`
	Port   int       `short:"p" placeholder:"N" default:"8080" min:"0" max:"65535" help:"The port of the default address."`

	ListenTLS Addresses `group:"https" name:"listen-tls" placeholder:"ADDR" sep:"none" help:"As --listen, for TLS. Given alone, it replaces the default address. Repeatable."`
	TLSCert   Paths     `group:"https" name:"tls-cert" placeholder:"FILE" sep:"none" help:"A PEM certificate chain, read again when it is renewed. Repeatable: each client gets the one for the host that it asks for."`
	TLSKey    Paths     `group:"https" name:"tls-key" placeholder:"FILE" sep:"none" unset:"the certificate's file" help:"The PEM key of each certificate, in the same order."`
	KernelTLS bool      `group:"https" name:"ktls" help:"Let the kernel encrypt what TLS 1.3 connections send, so that files go by sendfile. It needs the tls module."`

	// Activated is whether systemd has passed sockets, which replace the default address.
	Activated bool `kong:"-"`
}

// IsDefault reports whether no address was named.
func (l Listening) IsDefault() bool { return len(l.Listen)+len(l.ListenTLS) == 0 && !l.Activated }

// Addresses returns where to listen without TLS.
func (l Listening) Addresses() []string {
	if !l.IsDefault() {
		return l.Listen
	}
	return []string{"127.0.0.1:" + strconv.Itoa(l.Port)}
}

// PortIgnored reports whether --port was changed although --listen overrules it.
func (l Listening) PortIgnored() bool {
	return !l.IsDefault() && l.Port != defaultPort
}

// Engine holds the flags that choose the I/O engine.
type Engine struct {
	Engine conn.Engine `placeholder:"auto|uring|epoll" enum:"auto,uring,epoll" default:"auto" help:"How to do I/O. auto takes the best that works; uring fails rather than fall back; epoll never calls io_uring."`
	Loops  int         `placeholder:"N" min:"1" max:"1024" unset:"the usable CPUs" help:"Event loops, each on its own thread."`

	Experiments Experiments `embed:"" group:"experiments"`
}

// Experiments change how the work is done, and never what a client receives.
type Experiments struct {
	Body         conn.Body `placeholder:"WAY" enum:"auto,sendfile,splice,copy,zerocopy,direct" default:"auto" help:"Force one way of sending large files: sendfile, splice, copy, zerocopy (ring only) or direct."`
	RingFeatures string    `placeholder:"LIST" commas:"" unset:"multishot, provided-buffers, fixed-buffers and defer-taskrun" help:"Turn features of io_uring off or on, as in --ring-features=-multishot,+sqpoll. Names: multishot, multishot-accept, provided-buffers, fixed-buffers, fixed-files, registered-ring, defer-taskrun, sqpoll, bundled-send, fixed-send, incremental-buffers, min-wait."`
	IOFeatures   string    `name:"io-features" placeholder:"LIST" commas:"" unset:"none" help:"Turn on features that are not tied to io_uring, as in --io-features=+napi. Names: dontcache, vectored-send, napi, mptcp."`
	RingEntries  int       `placeholder:"N" min:"2" max:"32768" unset:"256" help:"The size of each ring's submission queue."`
	ChunkSize    Size      `placeholder:"SIZE" min:"4KiB" max:"2MiB" unset:"automatic" help:"The most of a file that one operation reads or sends."`
	DiskDepth    int       `placeholder:"N" min:"1" max:"64" unset:"automatic" help:"Large reads in flight on each device."`
	EpollTrigger string    `placeholder:"edge|level" enum:"edge,level" default:"edge" help:"How epoll reports readiness."`
	Accept       string    `placeholder:"shared|reuseport" enum:"shared,reuseport" default:"shared" help:"One listener for all loops, or one each."`
}

// Unused returns the experiment flags that were set but have no effect on engine.
func (x Experiments) Unused(engine conn.Engine) (flags []string) {
	if engine == conn.Epoll && x.RingFeatures != "" {
		flags = append(flags, "--ring-features")
	}
	if engine == conn.Epoll && x.RingEntries != 0 {
		flags = append(flags, "--ring-entries")
	}
	if engine == conn.Uring && x.EpollTrigger == "level" {
		flags = append(flags, "--epoll-trigger")
	}
	return flags
}

// Errors holds the flags of the error log.
type Errors struct {
	ErrorLog string `placeholder:"FILE" unset:"standard error" help:"Append errors here."`
	Verbose  bool   `short:"v" help:"Add debug lines to the error log, and at exit a count of the operations done."`
}

// Limits bounds what clients can take from a server.
type Limits struct {
	MaxConns     int           `short:"c" placeholder:"N" default:"16384" min:"1" max:"1000000" help:"The most connections at once. Lowered to fit the descriptor limit."`
	WhenFull     string        `placeholder:"wait|reject" enum:"wait,reject" default:"wait" help:"Leave further clients in the kernel's queue, or turn them away (over HTTP, with 503)."`
	IdleTimeout  time.Duration `short:"t" placeholder:"TIME" default:"60s" min:"10ms" max:"168h" help:"Close a connection that makes no progress for this long."`
	DrainTimeout time.Duration `placeholder:"TIME" default:"60s" min:"0s" max:"168h" help:"At shutdown, how long responses under way may take."`
	BufferMemory Size          `placeholder:"SIZE" min:"1MiB" max:"16GiB" unset:"8MiB a loop and at least 32MiB, up to an eighth of memory" help:"The pool for disk reads, over all loops."`
}

// ConnConfig converts the engine and limit flags to a conn.Config.
func ConnConfig(engine Engine, limits Limits, log *slog.Logger) conn.Config {
	x := engine.Experiments
	return conn.Config{
		Engine:         engine.Engine,
		Loops:          cmp.Or(engine.Loops, runtime.GOMAXPROCS(0)), // It honours affinity and quota.
		MaxConns:       limits.MaxConns,
		RejectWhenFull: limits.WhenFull == "reject",
		IdleTimeout:    limits.IdleTimeout,
		BufferMemory:   int64(limits.BufferMemory),
		Log:            log,
		Tuning: conn.Tuning{
			Body: x.Body, RingFeatures: x.RingFeatures, IOFeatures: x.IOFeatures, RingEntries: x.RingEntries, ChunkSize: int(x.ChunkSize),
			DiskDepth: x.DiskDepth, LevelTriggered: x.EpollTrigger == "level", ReusePort: x.Accept == "reuseport",
		},
	}
}
