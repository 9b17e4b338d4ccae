package h2

import "encoding/binary"

// These are the settings that concern a server (RFC 9113 section 6.5.2, and RFC 9218 section 2.1).
const (
	settingHeaderTableSize     = 0x1
	settingEnablePush          = 0x2
	settingMaxStreams          = 0x3
	settingInitialWindow       = 0x4
	settingMaxFrameSize        = 0x5
	settingNoRFC7540Priorities = 0x9
)

// settingsPerCharge is how many settings cost as much as one more frame.
const settingsPerCharge = 8

var (
	errSetting        = &connectionError{protocolError, "a setting is out of range"}
	errWindowOverflow = &connectionError{flowControlError, "a window is larger than 2147483647 bytes"}
	errZeroIncrement  = &connectionError{protocolError, "a window is enlarged by zero"}
)

// writeSettings sends the server's preface. It does not announce the limit on a head, so that a
// client sends one that is too large and gets a response that says so.
func (s *session) writeSettings() {
	s.writeFrame(frameSettings, 0, 0, []byte{
		0, settingMaxStreams, 0, 0, 0, maxStreams,
		0, settingNoRFC7540Priorities, 0, 0, 0, 1,
	})
	s.writeNumber(frameWindowUpdate, 0, connectionWindow-defaultWindow)
}

func (s *session) handleSettings(f *frame) *connectionError {
	if f.has(flagAck) {
		return nil
	}
	s.budget.charge(f.length / settingSize / settingsPerCharge)
	initialWindow := s.initialWindow
	for rest := f.payload; len(rest) > 0; rest = rest[settingSize:] {
		switch value := binary.BigEndian.Uint32(rest[2:]); binary.BigEndian.Uint16(rest) {
		case settingHeaderTableSize:
			s.encoder.limitTable(value)
		case settingEnablePush, settingNoRFC7540Priorities:
			if value > 1 {
				return errSetting
			}
		case settingInitialWindow:
			if value > maxWindow {
				return errWindowOverflow
			}
			initialWindow = int64(value)
		case settingMaxFrameSize:
			if value < maxPayload || value >= 1<<24 {
				return errSetting
			}
		}
	}
	for st := range s.streams.All {
		if !st.growWindow(initialWindow - s.initialWindow) {
			return errWindowOverflow
		}
	}
	s.initialWindow = initialWindow
	s.writeFrame(frameSettings, flagAck, 0, nil)
	return nil
}

func (s *session) handleWindowUpdate(f *frame) *connectionError {
	s.budget.chargeWindowUpdate()
	increment := int64(readUint31(f.payload))
	if f.stream == 0 {
		s.window += increment
		switch {
		case increment == 0:
			return errZeroIncrement
		case s.window > maxWindow:
			return errWindowOverflow
		}
		return nil
	}
	st, err := s.find(f.stream)
	switch {
	case st == nil:
	case increment == 0:
		st.reset(protocolError)
	case !st.growWindow(increment):
		st.reset(flowControlError)
	}
	return err
}

// growWindow reports whether the window is still valid. A change of settings can make it negative (section 6.9.2).
func (st *stream) growWindow(change int64) bool {
	st.window += change
	st.ready = true
	return st.window <= maxWindow
}
