package h2

import (
	"encoding/binary"
	"time"
)

// A connection ends in two steps, so that no request is lost (RFC 9113 section 6.8). The first GOAWAY
// has the highest id, and only stops the client from sending further requests. The answer to a ping
// shows that the earlier ones have all come. The second GOAWAY then names the last of them.
const (
	shutdownPing = "shutdown"

	// These are how long the answer may take, if the server is shutting down or has been replaced.
	drainGrace  = time.Second
	retireGrace = 5 * time.Second

	// failureGrace is how long a client that broke the protocol has to read why.
	failureGrace = time.Second
)

type shutdown struct {
	step shutdownStep
	due  time.Duration // When the step has lasted too long.
	last uint32        // From finishing on, the id of the last request that is answered.
}

type shutdownStep uint8

const (
	accepting shutdownStep = iota
	announced
	finishing // Streams that the client opens are ignored.
	failed
)

// followServer begins to end the connection if the server has stopped accepting.
func (s *session) followServer() {
	if s.conn.Leaving() {
		s.announceShutdown()
	}
}

func (s *session) announceShutdown() {
	due := s.loop.Now + drainGrace
	if s.conn.Leaving() && !s.conn.Draining() {
		due = s.loop.Now + retireGrace
	}
	switch {
	case s.shutdown.step == accepting:
		s.writeGoAway(maxStreamID, noError, "")
		s.writeFrame(framePing, 0, 0, []byte(shutdownPing))
	case s.shutdown.step != announced || due >= s.shutdown.due:
		return
	}
	s.shutdown = shutdown{step: announced, due: due}
	s.wakeBy(due)
}

// stopAccepting sends the second GOAWAY. The connection is closed when its streams have ended.
func (s *session) stopAccepting() {
	if s.shutdown.step < finishing {
		s.shutdown = shutdown{step: finishing, last: s.lastID}
		s.writeGoAway(s.lastID, noError, "")
	}
}

// fail ends the connection and all its streams at once.
func (s *session) fail(err *connectionError) {
	s.loop.Log.Debug("HTTP/2 failed", "client", s.conn.RemoteAddr(), "error", err.reason)
	if err.code == enhanceYourCalm {
		s.driver.floods++
	}
	last := s.lastID
	if s.shutdown.step == finishing {
		last = s.shutdown.last // A later GOAWAY must not name a higher id.
	}
	s.writeGoAway(last, err.code, err.reason)
	s.close()
	s.shutdown = shutdown{step: failed, due: s.loop.Now + failureGrace}
	s.wakeBy(s.shutdown.due)
}

func (s *session) writeGoAway(last uint32, code errorCode, reason string) {
	payload := binary.BigEndian.AppendUint32(make([]byte, 0, 128), last)
	payload = binary.BigEndian.AppendUint32(payload, uint32(code))
	s.writeFrame(frameGoAway, 0, 0, append(payload, reason...))
}
