package respond

import (
	"log/slog"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/digest"
	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/transfer"
)

// maxCalls is how many handlers of each kind run at once.
const maxCalls = 1024

// NoLog is the output of a site that keeps no access log.
const NoLog = -1

// Config says what to answer. It does not change once a Service has it.
type Config struct {
	Sites *site.Set
	Types *media.Table

	HTTPSPort   int           // Where plain requests are redirected to, or zero.
	IdleTimeout time.Duration // A handler that waits must answer within this time.

	// BasePath is encoded, and has no slash at its end. BaseName is the same, as resolve.Path gives it.
	BasePath, BaseName string

	CORS       *CORS              // It may be nil.
	ErrorPages map[int]*ErrorFile // By status. It is nil if there are none.
	Look       page.Look

	// TrustsProxy reports whether a peer may name the client. It must not block.
	TrustsProxy func(peer netip.Addr) bool

	// AnswerChallenge is that of authz.Hooks. It may be nil.
	AnswerChallenge func(path []byte) []byte

	// RouteDescriptors is that of authz.Hooks.
	RouteDescriptors int

	// Explain is that of authz.Hooks. It may be nil.
	Explain func(authz.Explanation)

	// LogOutputs has the access log's output for each site.Site.Number, or NoLog. If it is nil, all use the first.
	LogOutputs []int

	Uploads *Uploads // It is nil unless a site has an upload prefix.
	WebDAV  *WebDAV  // It is nil if that is off.

	Digests   *digest.Digests // It may be nil.
	AccessLog *accesslog.Log  // It may be nil.
	Log       *slog.Logger    // It must not block.
}

// A Service is what all loops share.
type Service struct {
	Config

	// FolderMemory bounds the folders and archives that are being read or sent.
	FolderMemory share.Budget

	checksums archive.Checksums

	routes, authorizing, digesting *bridge.Pool
	filesystems                    sync.Map // A *filesystem for each device.
}

func NewService(config Config) *Service {
	s := &Service{Config: config, routes: bridge.NewPool(maxCalls), authorizing: bridge.NewPool(maxCalls), digesting: bridge.NewPool(maxCalls)}
	s.FolderMemory.Limit = maxFolderMemory
	return s
}

// A Responder is what the exchanges of one loop share.
type Responder struct {
	service   *Service
	transfers *transfer.Manager
	accessLog *accesslog.Queue // Nil without an access log.
	clock     plan.Clock
	responses [1000]uint64 // The number of responses with each status.
	requests  [len(protocolNames)]uint64

	// These are valid only until an exchange has to wait.
	scratch []byte      // A buffer for building a name.
	target  site.Target // What was last opened.

	unopened site.Target // It has only a name.
}

// NewResponder is called once for each loop.
func (s *Service) NewResponder() *Responder {
	r := &Responder{service: s}
	if s.AccessLog != nil {
		r.accessLog = s.AccessLog.NewQueue()
	}
	return r
}

// Attach gives the responder its loop, before any exchange begins.
func (r *Responder) Attach(transfers *transfer.Manager) { r.transfers = transfers }

// Transfers returns what Attach was given.
func (r *Responder) Transfers() *transfer.Manager { return r.transfers }

// Count adds the responses so far to counters.
func (r *Responder) Count(counters control.Counters) {
	for status, n := range r.responses {
		if n > 0 {
			counters[control.Responses+strconv.Itoa(status)] += n
		}
	}
	for protocol, n := range r.requests {
		if n > 0 {
			counters[control.Requests+protocolNames[protocol]] += n
		}
	}
}

func (r *Responder) now() time.Time { return r.transfers.Loop.Wall }

// date returns the clock for planning a response.
func (r *Responder) date() *plan.Clock {
	r.clock.Set(r.now().Unix())
	return &r.clock
}

// LogsAccess reports whether closing an exchange writes a line to an access log.
func (r *Responder) LogsAccess() bool { return r.accessLog != nil }
