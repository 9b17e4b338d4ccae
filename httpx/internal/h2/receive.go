package h2

var (
	errPreface        = &connectionError{protocolError, "the connection does not begin with HTTP/2's preface and settings"}
	errIdleStream     = &connectionError{protocolError, "a frame names a stream that was never opened"}
	errContinuation   = &connectionError{protocolError, "the frames of a field block are not in sequence"}
	errPush           = &connectionError{protocolError, "a client cannot push"}
	errSelfDependence = &connectionError{protocolError, "a stream depends on itself"}
)

// receive handles every whole frame in the input.
func (s *session) receive() *connectionError {
	input := s.conn.Input()
	if s.stage == awaitingPreface {
		n := min(len(input), len(preface))
		if string(input[:n]) != preface[:n] {
			return errPreface
		}
		if n < len(preface) {
			return nil
		}
		s.conn.Consume(n)
		s.stage = awaitingSettings
	}
	if !s.full() { // Otherwise answers could pile up for a client that does not read them.
		s.budget.refill(s.loop.Now)
	}
	for f := (frame{}); !s.budget.spent(); {
		size, err := f.parse(s.conn.Input())
		if err != nil {
			return err
		}
		if size == 0 {
			s.timeIncompleteHead()
			return nil
		}
		if err := s.handle(&f); err != nil {
			return err
		}
		s.conn.Consume(size)
	}
	return errFlood
}

func (s *session) handle(f *frame) *connectionError {
	if s.stage == awaitingSettings {
		if f.kind != frameSettings || f.has(flagAck) {
			return errPreface
		}
		s.stage = running
		s.becomeIdle()
	}
	if open := s.decoder.start.stream; (open != 0) != (f.kind == frameContinuation) || open != 0 && f.stream != open {
		return errContinuation
	}
	switch f.kind {
	case frameData:
		return s.handleData(f)
	case frameHeaders, frameContinuation:
		s.headBegun = s.headBegun && !f.has(flagEndHeaders)
		return s.handleFragment(f)
	case frameWindowUpdate:
		return s.handleWindowUpdate(f)
	}

	s.budget.charge(1) // No other frame delivers anything.
	switch f.kind {
	case frameReset:
		st, err := s.find(f.stream)
		if st != nil {
			st.abandon()
		}
		return err
	case frameSettings:
		return s.handleSettings(f)
	case framePing:
		s.handlePing(f)
	case framePriority:
		if f.dependsOnItself {
			return errSelfDependence
		}
	case framePriorityUpdate:
		return s.handlePriorityUpdate(f)
	case framePushPromise:
		return errPush
	}
	return nil // A client's GOAWAY is about pushes, and frames of unknown types are ignored (section 5.5).
}

// find returns a stream, or nil if it is closed. There are too few streams for a map to pay.
func (s *session) find(id uint32) (*stream, *connectionError) {
	if id > s.lastID || id%2 == 0 {
		return nil, errIdleStream
	}
	for st := range s.streams.All {
		if st.id == id && st.phase != abandoned {
			return st, nil
		}
	}
	return nil, nil
}

func (s *session) handlePing(f *frame) {
	switch {
	case !f.has(flagAck):
		s.writeFrame(framePing, flagAck, 0, f.payload)
	case s.shutdown.step == announced && string(f.payload) == shutdownPing:
		s.stopAccepting()
	}
}
