package cgi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"syscall"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/redact"
)

var errTimeout = errors.New("its time ran out; see --cgi-timeout")

// An exchange is the state of one request, from taking a slot to sending the last byte.
type exchange struct {
	*Gateway
	w      http.ResponseWriter
	r      *http.Request
	script script
	log    *slog.Logger
	temp   string

	cleanedUp chan struct{} // It is closed once the program has ended and its temporary folder is removed.

	ctx    context.Context // The program is killed when it is done.
	cancel context.CancelCauseFunc
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request, s script) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	defer context.AfterFunc(g.ctx, func() { cancel(nil) })()
	if !g.takeSlot(ctx) {
		httpx.Error(w, http.StatusServiceUnavailable)
		return
	}
	ctx, stopTimer := context.WithTimeoutCause(ctx, g.config.Timeout, errTimeout)
	defer stopTimer()

	x := &exchange{Gateway: g, w: w, r: r, script: s, log: g.log.With("program", s.file), ctx: ctx, cancel: cancel, cleanedUp: make(chan struct{})}
	p, refusal := x.launch()
	if refusal != 0 {
		x.cleanUp()
		httpx.Error(w, refusal)
		return
	}
	defer p.stdout.Close()
	go func() { // The slot is freed when the program ends, even if a slow client is still reading.
		x.logErrors(p.stderr)
		<-p.ended
		x.cleanUp()
	}()
	x.respond(p)
}

func (x *exchange) launch() (_ *program, refusal int) {
	var err error
	x.temp, err = os.MkdirTemp(x.tempLock.Name(), "")
	if err != nil {
		x.log.Error("cannot make a program's temporary folder; see TMPDIR", "error", err)
		return nil, http.StatusInternalServerError
	}
	stdin, length, refusal := x.input()
	if refusal != 0 {
		return nil, refusal
	}
	defer stdin.Close()
	p, err := start(x.ctx, x.script.file, x.environment(length), stdin)
	switch {
	case err == nil:
		return p, 0
	case errors.Is(err, syscall.E2BIG):
		return nil, http.StatusRequestHeaderFieldsTooLarge
	case x.ctx.Err() != nil:
		return nil, http.StatusServiceUnavailable
	}
	x.log.Error("cannot start a program; check its #! line, and that the sandbox allows its interpreter", "error", err)
	return nil, http.StatusBadGateway
}

func (x *exchange) cleanUp() {
	if err := os.RemoveAll(x.temp); err != nil {
		x.log.Warn("cannot remove a program's temporary folder", "error", err)
	}
	close(x.cleanedUp)
	x.freeSlot()
}

func (x *exchange) respond(p *program) {
	output := bufio.NewReaderSize(p.stdout, maxHead)
	head, err := readHead(output)
	if err != nil {
		x.fail(p, err)
		return
	}
	head.send(x.w)
	if err := x.relay(output, head); err != nil {
		return // The client has disconnected.
	}
	// Only the exit status shows whether the output is complete.
	<-p.ended
	switch {
	case !p.state.Exited():
		if cause := context.Cause(x.ctx); cause == nil {
			x.log.Error("a program died, so its response is cut", "ended", p.state.String())
		} else if errors.Is(cause, errTimeout) {
			x.log.Error("a program was killed, so its response is cut", "error", cause)
		}
		panic(http.ErrAbortHandler)
	case !p.state.Success():
		x.log.Warn("a program failed after its head", "ended", p.state.String())
	}
}

// fail sends the error response for a program that wrote no valid head.
func (x *exchange) fail(p *program, reason error) {
	cause := context.Cause(x.ctx)
	x.cancel(nil)
	switch {
	case cause == nil:
		<-p.ended
		x.log.Error("a program gave a bad head", "error", reason, "ended", p.state.String())
		httpx.Error(x.w, http.StatusBadGateway)
	case errors.Is(cause, errTimeout):
		x.log.Error("a program was killed", "error", cause)
		httpx.Error(x.w, http.StatusGatewayTimeout)
	case errors.Is(cause, errUpload):
		httpx.Error(x.w, http.StatusBadRequest)
	default:
		httpx.Error(x.w, http.StatusServiceUnavailable)
	}
}

// relay sends output as it arrives, and discards any beyond the length that the head allows.
func (x *exchange) relay(output *bufio.Reader, h head) error {
	remaining := h.maxBody()
	for {
		part, _ := output.Peek(output.Buffered())
		n, err := x.w.Write(part[:min(int64(len(part)), remaining)])
		if err == nil {
			err = http.NewResponseController(x.w).Flush()
		}
		if err != nil {
			return err
		}
		remaining -= int64(n)
		_, _ = output.Discard(len(part))
		if _, err := output.Peek(1); err != nil {
			return nil
		}
	}
}

const (
	maxErrorLine  = 1 << 10
	maxErrorLines = 50
)

// logErrors reads to the end, so that a program never blocks on its standard error. The log escapes values.
func (x *exchange) logErrors(stderr io.ReadCloser) {
	defer stderr.Close()
	lines := bufio.NewReaderSize(stderr, maxErrorLine*maxErrorLines)
	var unlogged int64
	for left := maxErrorLines; left > 0; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		// A signature is removed before the line is split, since a part of one cannot be recognised.
		line = redact.Signatures(line)
		for first := true; left > 0 && (first || len(line) > 0); first, left = false, left-1 {
			n := min(len(line), maxErrorLine)
			x.log.Warn("a program says", "text", string(line[:n]))
			line = line[n:]
		}
		unlogged = int64(len(line))
	}
	if n, _ := io.Copy(io.Discard, lines); n+unlogged > 0 {
		x.log.Warn("a program said more than is logged", "bytes", n+unlogged)
	}
}
