package tlswire

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"runtime/debug"
)

var errAborted = errors.New("the handshake was aborted")

// A handshake runs crypto/tls on a goroutine, since crypto/tls cannot return and be resumed.
// The goroutine runs only during a step, so it never shares memory with the session's user.
type handshake struct {
	resume chan struct{}
	paused chan struct{}
	output []byte
	done   bool
	err    error
	keyLog *keyLog // It is nil unless the Server exports keys.

	ctx    context.Context // It is cancelled when the handshake or the connection ends.
	cancel context.CancelFunc
	cpus   CPUs
	hasCPU bool
}

func newHandshake(cpus CPUs) *handshake {
	h := &handshake{resume: make(chan struct{}), paused: make(chan struct{}, 1), cpus: cpus}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h
}

// run is the handshake's goroutine. A callback that panics ends only its own connection, as in net/http.
func (h *handshake) run(conn *tls.Conn, log *slog.Logger) {
	err := errAborted
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("a TLS callback panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		h.releaseCPU()
		h.err, h.done = err, true
		close(h.paused)
	}()
	if h.awaitStep() {
		err = conn.HandshakeContext(h.ctx)
	}
	if err == nil {
		h.keyLog.deriveKey(conn)
	}
}

func (h *handshake) step() {
	h.resume <- struct{}{}
	<-h.paused
}

// pause ends the current step and waits for the next. It returns false if there will be none.
func (h *handshake) pause() bool {
	h.releaseCPU()
	select {
	case h.paused <- struct{}{}:
	default: // The last signal was not taken, so the session has been closed.
	}
	return h.awaitStep()
}

func (h *handshake) awaitStep() bool {
	_, wanted := <-h.resume
	return wanted && h.acquireCPU()
}
